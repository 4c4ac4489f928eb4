package halflife

import (
	"fmt"
	"strings"
)

// encoding is how some fields of a structure go over the network.
type encoding struct {
	fields string
	kind   string
	bits   int
	scale  int
}

func vector(name string) string { return fmt.Sprintf("%[1]s[0] %[1]s[1] %[1]s[2]", name) }

func coordinates(fields string) encoding { return encoding{fields, "DT_SIGNED | DT_FLOAT", 20, 8} }
func angles(fields string) encoding      { return encoding{fields, "DT_ANGLE", 16, 1} }
func integers(fields string) encoding    { return encoding{fields, "DT_INTEGER", 32, 1} }

// deltaList tells the engine which fields to send: enough for a player to stand and move.
func deltaList() []byte {
	entity := []encoding{coordinates(vector("origin")), angles(vector("angles")), integers("modelindex movetype")}
	structures := []struct {
		name      string
		encodings []encoding
	}{
		{"usercmd_t", []encoding{
			{"msec", "DT_BYTE", 8, 1},
			{"lerp_msec buttons", "DT_SHORT", 16, 1},
			angles(vector("viewangles")),
			coordinates("forwardmove sidemove upmove"),
		}},
		{"clientdata_t", []encoding{
			coordinates(vector("origin")),
			coordinates(vector("velocity")),
			coordinates("view_ofs[2] health maxspeed fov"),
			integers("flags deadflag"),
		}},
		{"weapon_data_t", []encoding{integers("m_iId")}},
		{"event_t", []encoding{integers("entindex")}},
		{"entity_state_t", entity},
		{"entity_state_player_t", entity},
		{"custom_entity_state_t", entity},
	}

	var list []byte
	for _, structure := range structures {
		list = fmt.Appendf(list, "%s none\n{\n", structure.name)
		for _, e := range structure.encodings {
			for field := range strings.FieldsSeq(e.fields) {
				list = fmt.Appendf(list, "DEFINE_DELTA( %s, %s, %d, %d )\n", field, e.kind, e.bits, e.scale)
			}
		}
		list = append(list, "}\n"...)
	}
	return list
}
