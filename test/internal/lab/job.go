package lab

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"evenping/test/internal/rig"
	"evenping/test/internal/vm"
)

const (
	jobVariable = "EVENPING_LAB_JOB"
	inputsPath  = "/inputs.json"
	rowsPrefix  = "lab rows: " // starts the console line that holds one input's rows
)

var jobs = map[string]func() error{}

// Job is a part of this program that runs in a VM whose clock counts instructions.
// Inputs and rows travel as JSON.
type Job[In, Row any] struct{ name string }

// NewJob must be called to set a package variable, so that the guest's copy of the program has the job too.
func NewJob[In, Row any](name string, run func(rig.T, In) []Row) Job[In, Row] {
	jobs[name] = func() error { return serve(run) }
	return Job[In, Row]{name}
}

// Main is rig.Main for a program that has jobs. In a guest, it runs the job instead of m.
func Main(m interface{ Run() int }) int {
	if job := jobs[os.Getenv(jobVariable)]; job != nil {
		m = guestProgram(job)
	}
	return rig.Main(m)
}

type guestProgram func() error

func (job guestProgram) Run() int {
	if err := job(); err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

// serve runs in the guest. It prints the rows of each input on the console.
func serve[In, Row any](run func(rig.T, In) []Row) error {
	var inputs []In
	data, err := os.ReadFile(inputsPath)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, &inputs); err != nil {
		return err
	}
	for _, in := range inputs {
		var rows []Row
		if err := Do(context.Background(), os.Stdout, func(t rig.T) { rows = run(t, in) }); err != nil {
			return err
		}
		encoded, err := json.Marshal(rows)
		if err != nil {
			return err
		}
		fmt.Printf("\n%s%s\n", rowsPrefix, encoded)
	}
	return nil
}

// Run boots the guest, which needs only a KernelDir, and runs the job on one input after another.
// It passes each input's rows to done as soon as they are there. The guest has rig.Binary too.
func (j Job[In, Row]) Run(ctx context.Context, guest vm.Guest, inputs []In, done func(In, []Row) error) error {
	if len(inputs) == 0 {
		return nil
	}
	if rig.Binary() == "" {
		return errors.New("this needs root")
	}
	dir, err := os.MkdirTemp("", "evenping-lab-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	qemu, err := j.command(guest, dir, inputs)
	if err != nil {
		return err
	}
	console, err := qemu.StdoutPipe()
	if err != nil {
		return err
	}
	qemu.Stderr = qemu.Stdout
	qemu.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := qemu.Start(); err != nil {
		return err
	}
	kill := func() { _ = qemu.Process.Kill() }
	stopWatching := context.AfterFunc(ctx, kill)
	defer stopWatching()

	err = collect(console, inputs, done)
	kill()
	_ = qemu.Wait() // it was killed
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// command builds, in dir, a guest that holds this program and the inputs. It returns the QEMU that boots it.
func (j Job[In, Row]) command(guest vm.Guest, dir string, inputs []In) (*exec.Cmd, error) {
	data, err := json.Marshal(inputs)
	if err != nil {
		return nil, err
	}
	inputsOnHost := filepath.Join(dir, inputsPath)
	if err := os.WriteFile(inputsOnHost, data, 0o644); err != nil {
		return nil, err
	}
	guest.Files = map[string]string{
		"/bin/evenping": rig.Binary(),
		"/bin/lab":      "/proc/self/exe",
		inputsPath:      inputsOnHost,
	}
	guest.Script += fmt.Sprintf("\n%s=1 %s=/bin/evenping %s=%s lab",
		rig.GuestVariable, rig.BinaryVariable, jobVariable, j.name)
	return guest.Command(dir)
}

// collect reads what serve prints. Other lines are kept, to explain a guest that ends early.
func collect[In, Row any](console io.Reader, inputs []In, done func(In, []Row) error) error {
	var otherLines strings.Builder
	lines := bufio.NewReader(console)
	for len(inputs) > 0 {
		line, err := lines.ReadString('\n')
		if err != nil {
			return fmt.Errorf("the guest ended during %+v:\n%s", inputs[0], otherLines.String()+line)
		}
		data, ok := strings.CutPrefix(line, rowsPrefix)
		if !ok {
			otherLines.WriteString(line)
			continue
		}
		var rows []Row
		if err := json.Unmarshal([]byte(data), &rows); err != nil {
			return fmt.Errorf("reading the guest's rows: %w", err)
		}
		if err := done(inputs[0], rows); err != nil {
			return err
		}
		inputs = inputs[1:]
		otherLines.Reset()
	}
	return nil
}
