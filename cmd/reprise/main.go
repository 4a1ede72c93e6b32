// Command reprise runs streaming SQL pipelines.
package main

import (
	"os"

	"github.com/reprise/reprise/internal/cli"
)

func main() { os.Exit(cli.Main()) }
