package rig

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"
)

// Get fetches a URL from within the namespace. Any status but 200 is an error.
func (h *Host) Get(url string) ([]byte, error) {
	dial := func(_ context.Context, network, addr string) (conn net.Conn, err error) {
		h.Do(func() error {
			conn, err = net.Dial(network, addr)
			return nil
		})
		return conn, err
	}
	client := http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	response, err := client.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return body, err
}
