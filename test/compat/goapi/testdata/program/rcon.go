package main

import (
	"context"
	"net/netip"
	"time"

	"evenping/rcon"
)

func rconConstants() {
	constant[rcon.Skip]("rcon.Bot", rcon.Bot, "bot")
	constant[rcon.Skip]("rcon.Connecting", rcon.Connecting, "connecting")
	constant[rcon.Skip]("rcon.Gone", rcon.Gone, "gone")
	constant[rcon.Skip]("rcon.Local", rcon.Local, "local")
	constant[int]("rcon.MaxReply", rcon.MaxReply, 1048576)
	constant[uint32]("rcon.MaxReply", rcon.MaxReply, 1048576) // it has no type
	constant[rcon.Skip]("rcon.NoPing", rcon.NoPing, "no_ping")
	constant[rcon.Skip]("rcon.Relayed", rcon.Relayed, "relayed")
	constant[rcon.Skip]("rcon.TV", rcon.TV, "tv")
	constant[rcon.Skip]("rcon.Unreadable", rcon.Unreadable, "unreadable")
}

// A variable could not stand here.
const (
	_ = rcon.Bot
	_ = rcon.Connecting
	_ = rcon.Gone
	_ = rcon.Local
	_ = rcon.MaxReply
	_ = rcon.NoPing
	_ = rcon.Relayed
	_ = rcon.TV
	_ = rcon.Unreadable
)

func _() {
	variable[error](&rcon.ErrBanned)
	variable[error](&rcon.ErrMissed)
	variable[error](&rcon.ErrNoPassword)
	variable[error](&rcon.ErrRefused)
	variable[error](&rcon.ErrSilent)
	variable[error](&rcon.ErrWrongGame)
	function[func(string) (rcon.Game, error)](rcon.Lookup)
	function[func(rcon.Game, string) *rcon.Client](rcon.NewClient)
	function[func(context.Context, rcon.Game, func() (int, error)) (int, error)](rcon.Retry[int])
}

func _(v *rcon.Client) {
	function[func() error](v.Close)
	function[func(context.Context, string) ([]string, error)](v.Hazards)
	function[func(context.Context, string) ([]rcon.Row, error)](v.Poll)
	function[func(context.Context, string) (map[int]string, error)](v.Teams)
	function[func(context.Context, string, rcon.Row, string) error](v.Tell)
}

func _(v *rcon.Game) {
	variable[string](&v.Name)
	variable[uint16](&v.Port)
	variable[time.Duration](&v.MaxPing)
	variable[time.Duration](&v.Interval)
	variable[time.Duration](&v.MinGap)
	variable[time.Duration](&v.MeanGap)
	variable[bool](&v.Bans)
	variable[[]string](&v.Warnings)
	function[func() bool](rcon.Game{}.CanTell)
	function[func(string) error](rcon.Game{}.CheckPassword)
	function[func() bool](rcon.Game{}.HasRcon)
	function[func() bool](rcon.Game{}.HasTeams)
	function[func([]byte) ([]rcon.Row, error)](rcon.Game{}.Parse)
	function[func(time.Duration) (time.Duration, time.Duration, time.Duration)](rcon.Game{}.PingAccuracy)
}

func _(v *rcon.Row) {
	canCompare(*v)
	variable[int](&v.Slot)
	variable[string](&v.Name)
	variable[netip.AddrPort](&v.Addr)
	variable[time.Duration](&v.Ping)
	variable[rcon.Skip](&v.Skip)
	variable[bool](&v.Spectator)
	variable[uint16](&v.Qport)
	variable[bool](&v.HasQport)
}

func _(v *rcon.Skip) {
	isString(*v)
}
