// Command abridge is an OpenAI-compatible reverse proxy that keeps conversations within their model's window.
package main

import (
	"os"

	"abridge/internal/cli"
)

func main() { os.Exit(cli.Run(os.Args[1:])) }
