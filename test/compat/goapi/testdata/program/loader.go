package main

import (
	"iter"
	"net/netip"
	"time"

	"evenping/loader"
)

func loaderConstants() {
	constant[loader.Backend]("loader.Auto", loader.Auto, "auto")
	constant[loader.Ack]("loader.BareOfMany", loader.BareOfMany, 2)
	constant[loader.Ack]("loader.BareOfOne", loader.BareOfOne, 1)
	constant[loader.Format]("loader.CallOfDuty", loader.CallOfDuty, 3)
	constant[loader.Ack]("loader.Carried", loader.Carried, 0)
	constant[loader.Backend]("loader.FQ", loader.FQ, "fq")
	constant[time.Duration]("loader.MaxDelay", loader.MaxDelay, time.Second)
	constant[int]("loader.MaxPlayers", loader.MaxPlayers, 4096)
	constant[uint32]("loader.MaxPlayers", loader.MaxPlayers, 4096) // it has no type
	constant[loader.Format]("loader.Netchan", loader.Netchan, 2)
	constant[loader.Format]("loader.Opaque", loader.Opaque, 0)
	constant[loader.Format]("loader.Quake3", loader.Quake3, 1)
	constant[loader.Format]("loader.Stream", loader.Stream, 4)
	constant[loader.Protocol]("loader.TCP", loader.TCP, 6)
	constant[loader.Protocol]("loader.UDP", loader.UDP, 17)
	constant[loader.Backend]("loader.Userspace", loader.Userspace, "userspace")
}

// A variable could not stand here.
const (
	_ = loader.Auto
	_ = loader.BareOfMany
	_ = loader.BareOfOne
	_ = loader.CallOfDuty
	_ = loader.Carried
	_ = loader.FQ
	_ = loader.MaxDelay
	_ = loader.MaxPlayers
	_ = loader.Netchan
	_ = loader.Opaque
	_ = loader.Quake3
	_ = loader.Stream
	_ = loader.TCP
	_ = loader.UDP
	_ = loader.Userspace
)

func _() {
	function[func([]string) error](loader.Check)
	function[func() error](loader.CheckKernel)
	function[func() error](loader.CheckPins)
	function[func() error](loader.CheckPrivilege)
	function[func([]string, func(string)) ([]string, error)](loader.Cleanup)
	variable[error](&loader.ErrNoInterface)
	function[func([]string) ([]string, error)](loader.Interfaces)
	function[func(loader.Options) (*loader.Datapath, error)](loader.Open)
	function[func(loader.Options) ([]loader.Prospect, error)](loader.Survey)
}

func _(v *loader.Ack) {
	isUint8(*v)
}

func _(v *loader.Backend) {
	isString(*v)
}

func _(v *loader.Datapath) {
	function[func([]loader.Flow, loader.Source, netip.AddrPort) []loader.Flow](v.AppendFlows)
	function[func() error](v.CanDetach)
	function[func() error](v.Close)
	function[func(loader.Source) map[netip.AddrPort]time.Duration](v.Delays)
	function[func() error](v.Detach)
	function[func() []loader.Device](v.Devices)
	function[func() error](v.Maintain)
	function[func(loader.Source, []loader.Delay) error](v.SetDelays)
	function[func(map[loader.Source]loader.Format) error](v.SetGames)
	function[func(map[loader.Lag]time.Duration) error](v.SetLags)
	function[func(netip.Addr) string](v.WhyUnseen)
}

func _(v *loader.Delay) {
	canCompare(*v)
	variable[netip.AddrPort](&v.Client)
	variable[time.Duration](&v.Added)
}

func _(v *loader.Device) {
	canCompare(*v)
	variable[string](&v.Name)
	variable[loader.Backend](&v.Backend)
	variable[string](&v.Why)
	variable[string](&v.Fault)
	variable[string](&v.Warning)
	variable[uint64](&v.Held)
	variable[uint64](&v.Shortened)
	variable[uint64](&v.Unheld)
	variable[uint64](&v.Dropped)
	variable[uint64](&v.Unlearned)
	variable[uint64](&v.Repairs)
}

func _(v *loader.Flow) {
	variable[netip.AddrPort](&v.Client)
	variable[uint64](&v.Packets)
	variable[time.Duration](&v.Stamped)
	variable[time.Duration](&v.Idle)
	variable[time.Duration](&v.Gap)
	variable[uint16](&v.Identity)
	variable[bool](&v.Identified)
	variable[time.Duration](&v.Certain)
	variable[uint16](&v.Resent)
	function[func() iter.Seq[loader.Sample]](v.Samples)
}

func _(v *loader.Format) {
	isUint32(*v)
}

func _(v *loader.Lag) {
	canCompare(*v)
	variable[loader.Source](&v.From)
	variable[netip.AddrPort](&v.To)
}

func _(v *loader.Options) {
	variable[[]string](&v.Interfaces)
	variable[loader.Backend](&v.Backend)
	variable[int](&v.Players)
	variable[func(message string)](&v.Notify)
}

func _(v *loader.Prospect) {
	canCompare(*v)
	variable[loader.Device](&v.Device)
	variable[string](&v.Name)
	variable[loader.Backend](&v.Backend)
	variable[string](&v.Why)
	variable[string](&v.Fault)
	variable[string](&v.Warning)
	variable[uint64](&v.Held)
	variable[uint64](&v.Shortened)
	variable[uint64](&v.Unheld)
	variable[uint64](&v.Dropped)
	variable[uint64](&v.Unlearned)
	variable[uint64](&v.Repairs)
	variable[bool](&v.InUse)
	variable[bool](&v.Leftovers)
}

func _(v *loader.Protocol) {
	isUint32(*v)
}

func _(v *loader.Sample) {
	canCompare(*v)
	variable[time.Duration](&v.Least)
	variable[time.Duration](&v.Most)
	variable[loader.Ack](&v.Ack)
}

func _(v *loader.Source) {
	canCompare(*v)
	variable[loader.Protocol](&v.Protocol)
	variable[netip.Addr](&v.Addr)
	variable[uint16](&v.Port)
}
