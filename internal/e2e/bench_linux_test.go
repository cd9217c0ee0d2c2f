package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	pt "abridge/internal/providertest"
	"abridge/internal/redistest"
)

const smallWindow, largeWindow = 32768, 10_000_000

// BenchmarkCPU compares the CPU time for a request with nginx's, each on one thread, with eight clients.
func BenchmarkCPU(b *testing.B) {
	binary, upstream, text := Build(b), quickUpstream(b), goText(b)
	nginx, nginxURL := startNginx(b, upstream.Listener.Addr().String())
	for _, load := range []struct {
		name          string
		size, window  int
		query, fields string
	}{
		{"1KB", kb * 3 / 4, largeWindow, "", ""},
		{"1KB-50-events", kb * 3 / 4, largeWindow, "?stream", `,"stream":true`},
		{"500KB-fits", 450 * kb, largeWindow, "", ""},
		{"500KB-compacted", 450 * kb, smallWindow, "", ""},
	} {
		b.Run(load.name, func(b *testing.B) {
			proxy, chat := Start(b, binary, upstream.BaseURL, modelWindow(load.window), "GOMAXPROCS=1"), chatOf(text, load.size)
			const clients, each = 8, 50
			round := func(p *Process, url string) float64 {
				before := p.cpu()
				var group errgroup.Group
				for range clients {
					group.Go(func() (err error) {
						for i := 0; i < each && err == nil; i++ {
							_, err = post(url+load.query, asking(chat, load.fields))
						}
						return err
					})
				}
				require.NoError(b, group.Wait())
				return (p.cpu() - before) / (clients * each)
			}
			round(proxy.Process, proxy.chatURL())
			var ours, theirs []float64
			for b.Loop() {
				ours, theirs = append(ours, round(proxy.Process, proxy.chatURL())), append(theirs, round(nginx, nginxURL))
			}
			report(b, map[string]float64{"µs/request": percentile(ours, 50), "nginx-µs/request": percentile(theirs, 50)})
		})
	}
}

// BenchmarkAdded is the time that abridge adds to one request, over sending it to the upstream directly.
func BenchmarkAdded(b *testing.B) {
	binary, upstream, text := Build(b), quickUpstream(b), goText(b)
	chat := chatOf(text, 450*kb)
	image := fmt.Appendf(chatOf(text, kb), `,{"role":"user","content":[{"type":"image_url","image_url":{"url":"data:image/png;base64,%s"}}]}`, strings.Repeat("QUJD", 5*mb))
	// Each request has a key of its own, so nothing is known of its history.
	for _, c := range []struct {
		name, path string
		window     int
		body       []byte
		settings   []string
	}{
		{"cold-500KB-fits", chatPath, largeWindow, chat, nil},
		{"cold-500KB", chatPath, smallWindow, chat, nil},
		{"cold-500KB-extractive", chatPath, smallWindow, chat, []string{"ABRIDGE_SUMMARY_MODE=extractive"}},
		{"cold-500KB-Chinese", chatPath, smallWindow, chatOf(hanText(), 500*kb), nil},
		{"cold-5MB", chatPath, smallWindow, chatOf(text, 4500*kb), nil},
		{"image-20MB", chatPath, smallWindow, image, nil},
		{"compact-500KB", "/compact", smallWindow, chat, nil},
		{"upload-200MB", "/files", smallWindow, make([]byte, 200*mb), nil},
	} {
		b.Run(c.name, func(b *testing.B) {
			proxy := Start(b, binary, upstream.BaseURL, append(c.settings, modelWindow(c.window))...)
			var added []float64
			for b.Loop() {
				added = append(added, addedBy(b, proxy, upstream, c.path, asking(c.body, ""), strconv.Itoa(len(added))))
			}
			report(b, map[string]float64{"ms": percentile(added, 50)})
		})
	}

	b.Run("turn-that-compacts", func(b *testing.B) {
		proxy := Start(b, binary, upstream.BaseURL, modelWindow(smallWindow))
		var added []float64
		size := 200 * kb
		addedBy(b, proxy, upstream, chatPath, asking(chatOf(text, size), ""), "")
		for b.Loop() {
			before, _ := proxy.compactions()
			var ms float64
			for now := before; now == before; now, _ = proxy.compactions() {
				size += 2 * kb
				ms = addedBy(b, proxy, upstream, chatPath, asking(chatOf(text, size), ""), "")
			}
			added = append(added, ms)
		}
		report(b, map[string]float64{"ms": percentile(added, 50)})
	})
}

// BenchmarkStores times a compacted 500 KB chat: warm at 200 requests a second, and first after a restart.
func BenchmarkStores(b *testing.B) {
	binary, upstream, chat := Build(b), quickUpstream(b), chatOf(goText(b), 450*kb)
	for _, store := range []string{"memory", "file", "redis"} {
		settings := func(b *testing.B) []string {
			url := "memory://"
			switch store {
			case "file":
				url = "file://" + b.TempDir()
			case "redis":
				url = redistest.Start(b).URL
			}
			return []string{"ABRIDGE_STORE_URL=" + url, modelWindow(smallWindow)}
		}
		b.Run(store+"-warm", func(b *testing.B) {
			proxy := Start(b, binary, upstream.BaseURL, settings(b)...)
			addedBy(b, proxy, upstream, chatPath, asking(chat, ""), "")
			var added []float64
			for pace := time.Tick(5 * time.Millisecond); b.Loop(); {
				for range 100 {
					<-pace
					added = append(added, addedBy(b, proxy, upstream, chatPath, asking(chat, ""), ""))
				}
			}
			report(b, map[string]float64{"ms": percentile(added, 50), "p99-ms": percentile(added, 99)})
		})
		b.Run(store+"-restart", func(b *testing.B) {
			var added []float64
			for settings := settings(b); b.Loop(); {
				proxy := Start(b, binary, upstream.BaseURL, settings...)
				added = append(added, addedBy(b, proxy, upstream, chatPath, asking(chat, ""), ""))
				proxy.Stop()
			}
			report(b, map[string]float64{"ms": percentile(added, 50)})
		})
	}
}

func BenchmarkStartUp(b *testing.B) {
	binary, upstream := Build(b), quickUpstream(b)
	var times, sizes []float64
	for b.Loop() {
		began := time.Now()
		proxy := Start(b, binary, upstream.BaseURL)
		times = append(times, time.Since(began).Seconds()*1000)
		resident, _ := proxy.Resident()
		sizes = append(sizes, resident/mb)
		proxy.Stop()
	}
	report(b, map[string]float64{"ms": percentile(times, 50), "MB": percentile(sizes, 50)})
}

const chatPath = "/chat/completions"

// addedBy returns milliseconds.
func addedBy(b *testing.B, proxy *Proxy, upstream *pt.Provider, path string, body []byte, key string) float64 {
	timed := func(base string) time.Duration {
		call, err := http.NewRequest(http.MethodPost, base+path, bytes.NewReader(body))
		require.NoError(b, err)
		call.Header.Set("Authorization", "Bearer key"+key)
		began := time.Now()
		_, err = read(client.Do(call))
		require.NoError(b, err)
		return time.Since(began)
	}
	return (timed(proxy.BaseURL) - timed(upstream.BaseURL)).Seconds() * 1000
}

func percentile(values []float64, percent int) float64 {
	return slices.Sorted(slices.Values(values))[len(values)*percent/100]
}

func report(b *testing.B, figures map[string]float64) {
	b.ReportMetric(0, "ns/op") // it would count the clients and the stand-in too
	for unit, figure := range figures {
		b.ReportMetric(figure, unit)
	}
}

// cpu is the microseconds that the process has run for.
func (p *Process) cpu() (total float64) {
	threads, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", p.cmd.Process.Pid))
	require.NoError(p.t, err)
	for _, thread := range threads {
		stat, err := os.ReadFile(thread)
		require.NoError(p.t, err)
		total += p.figure("\n"+string(stat), "") / 1000
	}
	return total
}

const nginxConfig = `daemon off; master_process off; pid pid; error_log stderr; events {}
http {
	access_log access; keepalive_requests 1000000; client_max_body_size 0; client_body_buffer_size 1m;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; scgi_temp_path .; uwsgi_temp_path .;
	upstream up { server %s; keepalive 16; keepalive_requests 1000000; }
	server { listen %s; location / { proxy_pass http://up; proxy_buffering off; proxy_http_version 1.1; proxy_set_header Connection ""; } }
}`

func startNginx(b *testing.B, upstream string) (nginx *Process, chatURL string) {
	binary, err := exec.LookPath("nginx")
	if err != nil {
		b.Skip("nginx is not installed")
	}
	folder, address := b.TempDir(), FreeAddress(b)
	require.NoError(b, os.WriteFile(filepath.Join(folder, "nginx.conf"), fmt.Appendf(nil, nginxConfig, upstream, address), 0o600))
	chatURL = "http://" + address + "/v1" + chatPath
	return Run(b, exec.Command(binary, "-p", folder, "-c", "nginx.conf"), chatURL), chatURL
}
