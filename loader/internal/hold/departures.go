package hold

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"
	"unsafe"

	"evenping/bpf"
)

// departure is a packet that is being held.
type departure struct {
	at    time.Duration
	order uint64
	frame []byte
}

// Collecting every packet as garbage would cost as much as reading it.
var departurePool = sync.Pool{New: func() any { return new(departure) }}

// parseDeparture copies the frame out from behind its header. It returns false if there is no header.
func parseDeparture(data []byte) (*departure, bool) {
	// binary.Decode would use reflection for each packet.
	var header bpf.CHoldHeader
	headerLen := copy(unsafe.Slice((*byte)(unsafe.Pointer(&header)), unsafe.Sizeof(header)), data)
	if header.Magic != uint32(bpf.CLimitHOLD_MAGIC) {
		return nil, false
	}

	d := departurePool.Get().(*departure)
	d.at = time.Duration(header.DepartureNs)
	d.frame = append(d.frame[:0], data[headerLen:]...)
	if header.VlanProtocol != 0 {
		const afterAddresses = 12
		tag := binary.NativeEndian.AppendUint16(nil, header.VlanProtocol) // it is in network order already
		tag = binary.BigEndian.AppendUint16(tag, header.VlanTag)
		d.frame = slices.Insert(d.frame, afterAddresses, tag...)
	}
	return d, true
}

// departures is a heap. Packets due at the same time keep their order of arrival.
type departures []*departure

func (h departures) Len() int      { return len(h) }
func (h departures) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *departures) Push(x any)   { *h = append(*h, x.(*departure)) }

func (h departures) Less(i, j int) bool {
	if h[i].at != h[j].at {
		return h[i].at < h[j].at
	}
	return h[i].order < h[j].order
}

func (h *departures) Pop() any {
	last := len(*h) - 1
	popped := (*h)[last]
	(*h)[last] = nil
	*h = (*h)[:last]
	return popped
}
