// Evenping-kubernetes tells an agent which Pods of its node to equalize.
// It is a binary of its own, so that the agent does not carry Kubernetes' client.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/tools/clientcmd"

	"evenping/api"
	"evenping/internal/discovery/kubernetes"
)

// release is set by the Makefile.
var release = "(devel)"

// Each Secret and GameServer takes a request at the start, and a node can have hundreds.
const requestsPerSecond = 50

func main() {
	// The image's signal to stop is SIGUSR2, with which the agent beside this program keeps its delays.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGUSR2)
	err := command().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "evenping-kubernetes:", err)
		os.Exit(2) // only its flags and its access to the cluster can keep it from running
	}
}

func command() *cobra.Command {
	var (
		agent            api.Client
		node, kubeconfig string
	)
	cmd := &cobra.Command{
		Use:           "evenping-kubernetes --node NAME",
		Short:         "Tell the agent which Pods and Agones GameServers of its node to equalize",
		Version:       release,
		Args:          cobra.NoArgs,
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if node == "" {
				return errors.New("--node is missing: give this node's name, as in `kubectl get nodes`")
			}
			cluster, err := connect(kubeconfig)
			if err != nil {
				return err
			}
			log := zerolog.New(cmd.ErrOrStderr()).With().Timestamp().Logger()
			kubernetes.WatchNode(cmd.Context(), cluster, node).Feed(cmd.Context(), agent, log)
			return nil
		},
	}
	cmd.Flags().StringVar(&node, "node", "", "this node's name")
	cmd.Flags().StringVar(&agent.Socket, "socket", api.DefaultSocket, "the agent's control socket")
	cmd.Flags().StringVar(&kubeconfig, "kubeconfig", "", "how to reach the cluster (default: the Pod's service account)")
	return cmd
}

func connect(kubeconfig string) (*dynamic.DynamicClient, error) {
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, fmt.Errorf("finding the cluster: %w", err)
	}
	config.QPS = requestsPerSecond
	config.Burst = requestsPerSecond
	return dynamic.NewForConfig(config)
}
