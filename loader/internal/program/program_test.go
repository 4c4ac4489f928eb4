package program

import (
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"

	"evenping/bpf/bpftest"
)

func TestTheFallbacksStandInForAProgramThatTheKernelRefuses(t *testing.T) {
	bpftest.NeedRoot(t)
	spec := bpftest.Spec(t)
	spec.Programs[Ingress].Instructions = asm.Instructions{asm.Return()} // without a value to return
	objects, err := loadWithFallback(spec, ebpf.CollectionOptions{})
	bpftest.Must(t, err)
	defer objects.Close()
	for _, name := range []string{Egress, Ingress} {
		verdict, err := objects.Programs[name].Run(&ebpf.RunOptions{Data: make([]byte, 64)})
		if err != nil || netlink.TcAct(verdict) != netlink.TC_ACT_UNSPEC {
			t.Errorf("%s does not pass a packet on: %d, %v", name, verdict, err)
		}
	}
}

// Whether Linux 6.1 refuses one without CAP_PERFMON depends on what was in the slot before.
func TestTheProgramsMakeNoNarrowStoreToTheStack(t *testing.T) {
	for name, program := range bpftest.Spec(t).Programs {
		for _, ins := range program.Instructions {
			if ins.OpCode.Class().IsStore() && ins.Dst == asm.RFP && ins.OpCode.Size() != asm.DWord {
				t.Errorf("%s: %v", name, ins)
			}
		}
	}
}

// No kernel has this helper for tc programs, so each can stand in for one that is too old.
func TestARefusalNamesTheMissingFeatureAndNoVersion(t *testing.T) {
	bpftest.NeedRoot(t)
	spec := bpftest.Spec(t)
	spec.Programs[TAP].Instructions = asm.Instructions{asm.FnSysBpf.Call(), asm.Return()}
	_, err := loadWithFallback(spec.Copy(), ebpf.CollectionOptions{})
	if err == nil {
		t.Fatal("it has loaded")
	}
	const want = "this kernel lacks the BPF helper FnSysBpf"
	if got := explain(err, spec).Error(); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestThisKernelHasEveryFeature(t *testing.T) {
	bpftest.NeedRoot(t)
	if missing := missingFeatures(bpftest.Spec(t)); len(missing) > 0 {
		t.Errorf("the programs load here, and yet the probes miss %q", missing)
	}
}
