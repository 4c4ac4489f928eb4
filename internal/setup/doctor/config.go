package doctor

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"slices"
	"strings"
	"syscall"

	"evenping/internal/config"
)

func checkConfig(setup Setup) []Finding {
	const subject = "config"
	if setup.ConfigErr != nil {
		return mistakes(subject, setup.ConfigErr)
	}
	servers := setup.Config.Servers

	summary := Finding{OK, subject, count(len(servers), "server") + " in " + cmp.Or(setup.File, "the flags"), ""}
	if setup.Config.Discovery.On() {
		summary.Text += ", and those in containers"
	} else if len(servers) == 0 {
		advice := "add a [[server]] to " + setup.File
		summary = Finding{Note, subject, "it has no server, so there is only manual lag", advice}
	}
	findings := []Finding{summary}
	for _, warning := range setup.Config.Warnings {
		findings = append(findings, Finding{Warn, subject, warning, "change that setting"})
	}

	// What several servers share is reported once.
	seenFiles := map[string]bool{}
	seenGames := map[string]bool{}
	for _, s := range servers {
		if s.PasswordFile != "" && !seenFiles[s.PasswordFile] {
			seenFiles[s.PasswordFile] = true
			findings = append(findings, checkPasswordFile(s.PasswordFile))
		}
		if family := s.Game.Family(); !seenGames[family] {
			seenGames[family] = true
			for _, warning := range s.Game.Warnings {
				findings = append(findings, Finding{Note, family, warning, ""})
			}
		}
	}
	return findings
}

// mistakes makes a finding of each line of the error.
func mistakes(subject string, err error) (findings []Finding) {
	for mistake := range strings.SplitSeq(err.Error(), "\n") {
		findings = append(findings, Finding{Fail, subject, mistake, ""})
	}
	findings[len(findings)-1].Fix = "fix the config, and run doctor again to check the servers"
	return findings
}

func checkPasswordFile(path string) Finding {
	info, err := os.Stat(path)
	if err != nil {
		return Finding{Fail, path, err.Error(), "put the rcon password there"}
	}
	service, _ := user.Lookup(config.ServiceUser) // nil without the package
	fix := "chmod 600 " + path
	if service != nil {
		fix = fmt.Sprintf("chown %s %s && %s", config.ServiceUser, path, fix)
	}
	switch mode := info.Mode().Perm(); {
	case mode&0o027 != 0:
		return Finding{Warn, path, fmt.Sprintf("with mode %04o, others can read or change the password", mode), fix}
	case service != nil && !canRead(service, info):
		return Finding{Warn, path, "the service's user cannot read it", fix}
	}
	return Finding{OK, path, "others cannot read it", ""}
}

func canRead(u *user.User, info fs.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	if !ok || fmt.Sprint(stat.Uid) == u.Uid {
		return info.Mode()&0o400 != 0
	}
	groups, _ := u.GroupIds() // without them, the first must do
	return info.Mode()&0o040 != 0 && slices.Contains(append(groups, u.Gid), fmt.Sprint(stat.Gid))
}
