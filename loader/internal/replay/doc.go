// Package replay has only tests. They put recorded and generated game traffic through the real BPF
// programs, on a simulated clock, and give the samples to a balancer.
package replay
