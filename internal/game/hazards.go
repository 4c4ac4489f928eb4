package game

import (
	"fmt"
	"strconv"

	"evenping/rcon"
)

// mustBeZero is the hazard of a variable that must be 0. The text follows its name.
func mustBeZero(variable, effect string) rcon.Hazard {
	return rcon.Hazard{Variable: variable, Check: func(value string) string {
		if n, _ := strconv.ParseFloat(value, 64); n == 0 { // the engines too read a word as 0
			return ""
		}
		return variable + " " + effect + ": set it to 0"
	}}
}

// yamagiHang knows the versions that count a column's padding in an unsigned number. A name over
// 16 bytes or an address over 22 makes them print spaces without end, and no safe request shows
// a player's address beforehand. No other Quake 2 engine has a version number this high.
var yamagiHang = rcon.Hazard{Variable: "version", Fatal: true, Check: func(version string) string {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || 100*major+minor < 842 {
		return ""
	}
	return fmt.Sprintf("Yamagi Quake II %d.%02d can hang on status, so the agent takes the players from the traffic: "+
		"their names are unknown, and spectators count as players", major, minor)
}}

var pingsTurnedOff = rcon.Hazard{Variable: "sv_calcpings_method", Check: func(value string) string {
	if value != "0" {
		return ""
	}
	return "sv_calcpings_method is 0, so every ping reads 0: set it to 1 or 2"
}}
