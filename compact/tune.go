package compact

import (
	"os"
	"strconv"
	"sync"
)

var tuned sync.Map

func tune(name string, value float64) float64 {
	if v, ok := tuned.Load(name); ok {
		return v.(float64)
	}
	if v, err := strconv.ParseFloat(os.Getenv("T_"+name), 64); err == nil {
		value = v
	}
	tuned.Store(name, value)
	return value
}
