//go:build linux

package sandbox

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"

	"golang.org/x/net/netutil"

	"github.com/kalku/action/internal/language"
	"github.com/kalku/action/internal/timeouts"
)

const (
	proxyHost = "127.0.0.1"
	proxyPort = 3128
	// maxConnections keeps a sandbox from using up this process's file descriptors.
	maxConnections = 256
)

func proxyEnv(toolchains []language.Toolchain) []string {
	address := fmt.Sprintf("http://%s:%d", proxyHost, proxyPort)
	env := []string{
		"http_proxy=" + address, "https_proxy=" + address, "HTTP_PROXY=" + address, "HTTPS_PROXY=" + address,
		// A setup command may start a service and then call it.
		"no_proxy=localhost", "NO_PROXY=localhost",
	}
	for _, toolchain := range toolchains {
		if toolchain.ProxyEnv != nil {
			env = append(env, toolchain.ProxyEnv(proxyHost, proxyPort)...)
		}
	}
	return env
}

// serveProxy is an HTTP proxy that reaches only the registries, and the relay. It answers on a listening socket until ctx ends.
func serveProxy(ctx context.Context, socket *os.File, allowed *registries) error {
	listener, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	quiet := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}, ErrorLog: quiet}
	server := &http.Server{
		ReadHeaderTimeout: timeouts.HTTPRead, MaxHeaderBytes: 16 << 10, ErrorLog: quiet,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.Method != http.MethodConnect && r.URL.Host == "":
				relay(w, r, allowed, *forward)
			case (r.Method != http.MethodConnect && r.URL.Scheme != "http") || !allowed.admit(r.URL, ""):
				http.Error(w, "this host is not one of the sandbox's registries", http.StatusForbidden)
			case r.Method == http.MethodConnect:
				tunnel(ctx, w, addressOf(r.URL))
			default:
				forward.ServeHTTP(w, r)
			}
		}),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(netutil.LimitListener(listener, maxConnections)); ctx.Err() == nil {
		return err
	}
	return nil
}

func tunnel(ctx context.Context, w http.ResponseWriter, address string) {
	registry, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		http.Error(w, "the registry does not answer", http.StatusBadGateway)
		return
	}
	defer registry.Close()
	client, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(registry, buffered)
		_ = registry.Close()
	}()
	_, _ = io.Copy(client, registry)
}
