//go:build linux

package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/netutil"
)

const (
	proxyPort = 3128
	// mostConnections keeps a sandbox from using up this process's file descriptors.
	mostConnections = 256
)

var proxyEnv = func() []string {
	address := fmt.Sprintf("http://127.0.0.1:%d", proxyPort)
	java := fmt.Sprintf("-Dhttp.nonProxyHosts=localhost -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[1]d", proxyPort)
	return []string{
		"http_proxy=" + address, "https_proxy=" + address, "HTTP_PROXY=" + address, "HTTPS_PROXY=" + address,
		// A setup command may start a service and then call it.
		"no_proxy=localhost", "NO_PROXY=localhost",
		"MAVEN_OPTS=" + java + " -Daether.connector.http.useSystemProperties=true", "GRADLE_OPTS=" + java,
	}
}()

// Refused names some of the hosts that the space's commands asked for in vain.
func (p *Space) Refused() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.refused)
}

// admit reports whether host:port is a registry's.
func (p *Space) admit(address string) bool {
	const mostNoted = 10
	if slices.ContainsFunc(p.sandbox.policy.Registries, func(registry string) bool {
		return strings.EqualFold(address, registry) || strings.EqualFold(address, registry+":443")
	}) {
		return true
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.refused) < mostNoted && !slices.Contains(p.refused, address) {
		p.refused = append(p.refused, address)
	}
	return false
}

// serveProxy is an HTTP proxy to the registries alone, until ctx ends.
func (p *Space) serveProxy(ctx context.Context, socket *os.File) error {
	listener, err := net.FileListener(socket)
	if err != nil {
		return err
	}
	quiet := log.New(io.Discard, "", 0)
	forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}, ErrorLog: quiet}
	server := &http.Server{
		ReadHeaderTimeout: time.Minute, MaxHeaderBytes: 16 << 10, ErrorLog: quiet,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			address := net.JoinHostPort(r.URL.Hostname(), cmp.Or(r.URL.Port(), "80"))
			switch {
			case (r.Method != http.MethodConnect && r.URL.Scheme != "http") || !p.admit(address):
				http.Error(w, "this host is not one of the sandbox's registries", http.StatusForbidden)
			case r.Method == http.MethodConnect:
				tunnel(ctx, w, address)
			default:
				forward.ServeHTTP(w, r)
			}
		}),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	if err := server.Serve(netutil.LimitListener(listener, mostConnections)); ctx.Err() == nil {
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
