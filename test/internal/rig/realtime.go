package rig

import (
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// InRealTime makes the tests run ahead of all ordinary processes. Pass the result to Main.
//
// Lines, bots and made-up clients stand for a network and for other people's machines, but they are goroutines.
// If they wait for a core, packets really are late, by an amount that changes from second to second.
// What a Host starts, such as the agent and the game server, is scheduled as usual.
func InRealTime(tests Runner) Runner { return realTime{tests} }

type realTime struct{ tests Runner }

func (r realTime) Run() int {
	if os.Getenv(isolatedVariable) == "" || Guest() {
		return r.tests.Run()
	}
	if err := scheduleAllThreads(unix.SchedAttr{Policy: unix.SCHED_RR, Priority: 1}); err != nil {
		fmt.Println("warning: real-time scheduling was refused, so a busy machine will make the lines late:", err)
	}
	return r.tests.Run()
}

// scheduleAllThreads goes on until it finds no new thread. Later ones inherit the policy.
func scheduleAllThreads(attr unix.SchedAttr) error {
	for done := 0; ; {
		threads, err := os.ReadDir("/proc/self/task")
		if err != nil || len(threads) == done {
			return err
		}
		for _, thread := range threads {
			id, _ := strconv.Atoi(thread.Name()) // the names are numbers
			if err := unix.SchedSetAttr(id, &attr, 0); err != nil {
				return err
			}
		}
		done = len(threads)
	}
}

// PrioritizeProcesses is for a host whose processes play the part of other people's machines.
// Those that it starts from now on get a core ahead of ordinary ones.
func (h *Host) PrioritizeProcesses() {
	h.t.Helper()
	h.Do(func() error {
		err := unix.SchedSetAttr(0, &unix.SchedAttr{Policy: unix.SCHED_NORMAL, Nice: -10}, 0)
		if err != nil {
			h.t.Logf("warning: a higher priority was refused, so a busy machine will make the players late: %v", err)
		}
		return nil
	})
}

// keepRealTimeFromChildren gives the calling thread's child processes the ordinary policy.
func keepRealTimeFromChildren() error {
	attr, err := unix.SchedGetAttr(0, 0)
	if err != nil || attr.Policy != unix.SCHED_RR {
		return err
	}
	attr.Flags |= unix.SCHED_FLAG_RESET_ON_FORK
	return unix.SchedSetAttr(0, attr, 0)
}
