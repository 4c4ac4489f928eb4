package program

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/features"
	"golang.org/x/sys/unix"

	"evenping/bpf"
)

// CheckFeatures names what the programs need and this kernel lacks.
// A version would not tell, since distributions bring features to older kernels and leave some out of newer ones.
func CheckFeatures() error {
	spec, err := bpf.NewSpec()
	if err != nil {
		return err
	}
	return lacks(missingFeatures(spec))
}

// Explain words for an admin why the kernel has refused a map or a program.
func Explain(err error) error {
	spec, specErr := bpf.NewSpec()
	if specErr != nil {
		return errors.Join(err, specErr)
	}
	return explain(err, spec)
}

func explain(err error, spec *ebpf.CollectionSpec) error {
	if errors.Is(err, unix.EPERM) {
		return errors.New("the kernel refuses BPF to this process: " +
			"run as the host's root, not in an unprivileged container")
	}
	if missing := missingFeatures(spec); len(missing) > 0 {
		return lacks(missing)
	}
	return fmt.Errorf("loading the BPF programs: %w", err)
}

func lacks(missing []string) error {
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("this kernel lacks %s", strings.Join(missing, ", "))
}

// missingFeatures probes for all that the object uses. A probe that fails for another reason proves nothing.
func missingFeatures(spec *ebpf.CollectionSpec) []string {
	if errors.Is(features.HaveProgramType(ebpf.SchedCLS), ebpf.ErrNotSupported) {
		return []string{"BPF programs for tc (CONFIG_BPF_SYSCALL)"}
	}
	var missing []string
	note := func(probe error, feature string) {
		if errors.Is(probe, ebpf.ErrNotSupported) {
			missing = append(missing, feature)
		}
	}
	for _, m := range spec.Maps {
		note(features.HaveMapType(m.Type), fmt.Sprint("BPF maps of type ", m.Type))
	}
	note(features.HaveMapFlag(features.BPF_F_MMAPABLE), "BPF maps that can be mapped into memory")
	note(probeBatches(), "batch operations on BPF maps")
	for _, program := range spec.Programs {
		for _, ins := range program.Instructions {
			if ins.IsBuiltinCall() {
				helper := asm.BuiltinFunc(ins.Constant)
				note(features.HaveProgramHelper(ebpf.SchedCLS, helper), fmt.Sprint("the BPF helper ", helper))
			}
		}
	}
	slices.Sort(missing)
	return slices.Compact(missing)
}

func probeBatches() error {
	m, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Hash, KeySize: 4, ValueSize: 4, MaxEntries: 1})
	if err != nil {
		return err
	}
	defer m.Close()
	_, err = m.BatchUpdate([]uint32{0}, []uint32{0}, nil)
	return err
}
