// Evenping-lab runs the benchmarks and experiments. Run it as root, from the checkout.
package main

import (
	"os"

	"evenping/test/lab"
)

func main() { os.Exit(lab.Main()) }
