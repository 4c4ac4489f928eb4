package main

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"evenping/api"
	"evenping/internal/config"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// manCommand writes the manual page from the commands' own help, so that the two cannot differ.
func manCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "man",
		Short:  "Print the manual page, as roff",
		Hidden: true,
		Args:   cobra.NoArgs,
		Run:    func(cmd *cobra.Command, _ []string) { printManual(cmd.OutOrStdout(), cmd.Root()) },
	}
}

const manualEnd = `.SH SIGNALS
.TP
.BR SIGTERM ", " SIGINT
Withdraw the delays, and leave the host as it was found.
.TP
.B SIGUSR2
Exit, and leave the delays to an agent that starts within 10 seconds.
.TP
.B SIGHUP
Read the config file again.
.SH EXIT STATUS
0 for success, 1 for a failure, and 2 for a mistake in the command line or the configuration.
.SH ENVIRONMENT
.TP
.B ` + config.PasswordVariable + `
The rcon password of servers without a password file.
.TP
.B NO_COLOR
Turns colour off.
.SH FILES
.TP
.I ` + config.DefaultPath + `
The config file. As installed, it explains every key.
.TP
.I ` + api.DefaultSocket + `
The control socket.
.TP
.I /sys/fs/bpf/evenping/
The pinned maps.
.SH SEE ALSO
.BR tc\-fq (8),
and the full manual in
.I share/doc/evenping
under the installation's prefix.
`

func printManual(w io.Writer, root *cobra.Command) {
	fmt.Fprint(w, ".TH EVENPING 8 \"\" evenping\n.nh\n.ad l\n")
	fmt.Fprintf(w, ".SH NAME\nevenping \\- %s\n", roff(strings.ToLower(root.Short)))
	fmt.Fprint(w, ".SH SYNOPSIS\n.B evenping\n.I command\n.RI [ flags ]\n.SH DESCRIPTION\n")
	printProse(w, root.Long)
	printFlags(w, root.PersistentFlags())
	fmt.Fprintln(w, ".SH COMMANDS")
	printCommands(w, root)
	fmt.Fprint(w, manualEnd)
}

func printCommands(w io.Writer, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.IsAvailableCommand() || cmd.Name() == "completion" {
			continue
		}
		fmt.Fprintf(w, ".SS \"%s\"\n", roff(parent.CommandPath()+" "+cmd.Use))
		printProse(w, cmp.Or(cmd.Long, cmd.Short+".")+"\n\n"+cmd.Example)
		printFlags(w, cmd.LocalFlags())
		printCommands(w, cmd)
	}
}

// printProse keeps the layout of indented paragraphs.
func printProse(w io.Writer, text string) {
	for paragraph := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n\n") {
		if strings.HasPrefix(paragraph, " ") {
			fmt.Fprintf(w, ".PP\n.nf\n%s\n.fi\n", roff(paragraph))
		} else {
			fmt.Fprintf(w, ".PP\n%s\n", roff(paragraph))
		}
	}
}

func printFlags(w io.Writer, flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		value, usage := pflag.UnquoteUsage(flag)
		fmt.Fprintf(w, ".TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n", roff(name), roff(value), roff(usage))
	})
}

var roffEscapes = strings.NewReplacer(`\`, `\e`, "-", `\-`, `"`, `\(dq`, "`", `\(ga`, "\n", "\n\\&")

// roff escapes text, so that no line of it is taken for a request.
func roff(text string) string { return `\&` + roffEscapes.Replace(text) }
