package rcon

import (
	"os"
	"slices"
	"testing"
)

func TestXashRowsHaveTheirQports(t *testing.T) {
	status, err := os.ReadFile("testdata/goldsrc-live-xash3d.txt")
	if err != nil {
		t.Fatal(err)
	}
	rows, err := goldsrc.readStatus(reply{text: string(status)})
	var qports []uint16
	for _, row := range rows {
		if row.HasQport {
			qports = append(qports, row.Qport)
		}
	}
	if err != nil || !slices.Equal(qports, []uint16{24079, 35138}) {
		t.Errorf("got %v, %v", qports, err)
	}
}
