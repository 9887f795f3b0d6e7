//go:build !linux && !darwin

package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/kalku/action/internal/report"
)

func main() {
	fmt.Fprintf(os.Stderr, "kalku: %s is not supported; run kalku on Linux or macOS, or in WSL or a Linux container\n", runtime.GOOS)
	os.Exit(report.ExitUnmeasured)
}
