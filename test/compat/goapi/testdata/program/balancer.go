package main

import (
	"net/netip"
	"time"

	"evenping/balancer"
)

func balancerConstants() {
	constant[balancer.Reason]("balancer.AboveMaxPing", balancer.AboveMaxPing, "above_max_ping")
	constant[balancer.Reason]("balancer.AtMaxAdded", balancer.AtMaxAdded, "max_added")
	constant[balancer.Source]("balancer.Auto", balancer.Auto, "auto")
	constant[balancer.Ack]("balancer.BareOfMany", balancer.BareOfMany, 2)
	constant[balancer.Ack]("balancer.BareOfOne", balancer.BareOfOne, 1)
	constant[balancer.Policy]("balancer.Capped", balancer.Capped, "capped")
	constant[balancer.Ack]("balancer.Carried", balancer.Carried, 0)
	constant[balancer.Reason]("balancer.Equalized", balancer.Equalized, "equalized")
	constant[balancer.Reason]("balancer.Exempt", balancer.Exempt, "exempt")
	constant[balancer.Ramp]("balancer.Exponential", balancer.Exponential, "exponential")
	constant[balancer.Policy]("balancer.Fixed", balancer.Fixed, "fixed")
	constant[balancer.Policy]("balancer.Fraction", balancer.Fraction, "fraction")
	constant[balancer.Policy]("balancer.Highest", balancer.Highest, "highest")
	constant[balancer.Reason]("balancer.Idle", balancer.Idle, "idle")
	constant[balancer.Ramp]("balancer.Immediate", balancer.Immediate, "immediate")
	constant[balancer.Ramp]("balancer.Linear", balancer.Linear, "linear")
	constant[balancer.Reason]("balancer.Measuring", balancer.Measuring, "measuring")
	constant[balancer.Reason]("balancer.NoTeam", balancer.NoTeam, "no_team")
	constant[balancer.Reason]("balancer.NotApplied", balancer.NotApplied, "not_applied")
	constant[balancer.Reason]("balancer.Paused", balancer.Paused, "paused")
	constant[balancer.Source]("balancer.Rcon", balancer.Rcon, "rcon")
	constant[balancer.Reason]("balancer.SharedAddress", balancer.SharedAddress, "shared_address")
	constant[balancer.Reason]("balancer.Slowest", balancer.Slowest, "slowest")
	constant[balancer.Reason]("balancer.Spectator", balancer.Spectator, "spectator")
	constant[balancer.Policy]("balancer.Teams", balancer.Teams, "teams")
	constant[balancer.Policy]("balancer.Top3", balancer.Top3, "top3")
	constant[balancer.Source]("balancer.Wire", balancer.Wire, "wire")
}

// A variable could not stand here.
const (
	_ = balancer.AboveMaxPing
	_ = balancer.AtMaxAdded
	_ = balancer.Auto
	_ = balancer.BareOfMany
	_ = balancer.BareOfOne
	_ = balancer.Capped
	_ = balancer.Carried
	_ = balancer.Equalized
	_ = balancer.Exempt
	_ = balancer.Exponential
	_ = balancer.Fixed
	_ = balancer.Fraction
	_ = balancer.Highest
	_ = balancer.Idle
	_ = balancer.Immediate
	_ = balancer.Linear
	_ = balancer.Measuring
	_ = balancer.NoTeam
	_ = balancer.NotApplied
	_ = balancer.Paused
	_ = balancer.Rcon
	_ = balancer.SharedAddress
	_ = balancer.Slowest
	_ = balancer.Spectator
	_ = balancer.Teams
	_ = balancer.Top3
	_ = balancer.Wire
)

func _() {
	function[func(balancer.Settings) *balancer.Balancer](balancer.New)
}

func _(v *balancer.Ack) {
	isUint8(*v)
}

func _(v *balancer.Balancer) {
	function[func(time.Duration) error](v.CheckLock)
	function[func() balancer.Controls](v.Controls)
	function[func()](v.Forget)
	function[func(time.Duration) error](v.Lock)
	function[func(bool)](v.Pause)
	function[func(balancer.Controls) error](v.Restore)
	function[func(balancer.Round) balancer.Plan](v.Step)
	function[func()](v.Unlock)
}

func _(v *balancer.Controls) {
	variable[bool](&v.Paused)
	variable[time.Duration](&v.Lock)
	variable[map[string]time.Duration](&v.TeamLocks)
}

func _(v *balancer.Decision) {
	canCompare(*v)
	variable[balancer.Source](&v.Source)
	variable[time.Duration](&v.Base)
	variable[time.Duration](&v.Target)
	variable[time.Duration](&v.Added)
	variable[balancer.Reason](&v.Reason)
}

func _(v *balancer.Ping) {
	canCompare(*v)
	variable[time.Time](&v.At)
	variable[bool](&v.Valid)
	variable[time.Duration](&v.RTT)
	variable[time.Duration](&v.Window)
	variable[time.Duration](&v.Step)
	variable[time.Duration](&v.Limit)
}

func _(v *balancer.Plan) {
	variable[time.Duration](&v.Target)
	variable[bool](&v.Congested)
	variable[[]balancer.Decision](&v.Decisions)
}

func _(v *balancer.Player) {
	variable[int](&v.Slot)
	variable[netip.AddrPort](&v.Addr)
	variable[string](&v.Team)
	variable[bool](&v.Exempt)
	variable[bool](&v.Spectator)
	variable[time.Duration](&v.Stamped)
	variable[balancer.Ping](&v.Ping)
	variable[[]balancer.Sample](&v.Samples)
	variable[bool](&v.Guessed)
	variable[time.Duration](&v.Certain)
	variable[int](&v.Resent)
	variable[time.Duration](&v.Inherited)
}

func _(v *balancer.Policy) {
	isString(*v)
}

func _(v *balancer.Ramp) {
	isString(*v)
}

func _(v *balancer.Reason) {
	isString(*v)
}

func _(v *balancer.Round) {
	variable[time.Time](&v.Now)
	variable[[]balancer.Player](&v.Players)
	variable[bool](&v.Faulty)
	variable[[]balancer.Decision](&v.Room)
}

func _(v *balancer.Sample) {
	canCompare(*v)
	variable[time.Duration](&v.Least)
	variable[time.Duration](&v.Most)
	variable[balancer.Ack](&v.Ack)
}

func _(v *balancer.Settings) {
	canCompare(*v)
	variable[time.Duration](&v.MaxPing)
	variable[time.Duration](&v.MaxAdded)
	variable[balancer.Source](&v.Source)
	variable[bool](&v.Streams)
	variable[balancer.Policy](&v.Policy)
	variable[time.Duration](&v.Target)
	variable[float64](&v.Fraction)
	variable[balancer.Ramp](&v.Ramp)
	variable[time.Duration](&v.RampRate)
	variable[time.Duration](&v.RampHalfLife)
}

func _(v *balancer.Source) {
	isString(*v)
}
