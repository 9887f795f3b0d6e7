//go:build linux

package bot

import (
	"context"
	"math"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kalku/action/internal/bot/store"
	"github.com/kalku/action/internal/timeouts"
)

type metrics struct {
	registry *prometheus.Registry

	webhooks                       *prometheus.HistogramVec
	runs, requests                 *prometheus.CounterVec
	running                        prometheus.Gauge
	runTime                        prometheus.Histogram
	jobFailures, rescued, caughtUp prometheus.Counter
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	add := promauto.With(registry)
	counter := func(name, help string) prometheus.CounterOpts { return prometheus.CounterOpts{Name: name, Help: help} }
	return &metrics{
		registry: registry,
		webhooks: add.NewHistogramVec(prometheus.HistogramOpts{Name: "kalku_webhook_seconds", Help: "Time to answer a delivery."}, []string{"code"}),
		runs:     add.NewCounterVec(counter("kalku_runs_total", "Runs that ended."), []string{"result"}),
		requests: add.NewCounterVec(counter("kalku_github_requests_total", "Requests that GitHub answered."), []string{"code"}),
		running:  add.NewGauge(prometheus.GaugeOpts{Name: "kalku_runs_active", Help: "Runs that this process is measuring."}),
		runTime: add.NewHistogram(prometheus.HistogramOpts{
			Name: "kalku_run_seconds", Help: "Time to fetch, install and measure.", Buckets: prometheus.ExponentialBuckets(2, 2, 11),
		}),
		jobFailures: add.NewCounter(counter("kalku_job_failures_total", "Attempts at a job that failed.")),
		rescued:     add.NewCounter(counter("kalku_jobs_rescued_total", "Jobs taken over from a process that died.")),
		caughtUp:    add.NewCounter(counter("kalku_deliveries_caught_up_total", "Deliveries that were missed, and fetched from GitHub.")),
	}
}

func (m *metrics) watch(jobs *store.Store) {
	options := prometheus.GaugeOpts{Name: "kalku_jobs_unfinished", Help: "Jobs that are waiting or running, in all processes."}
	promauto.With(m.registry).NewGaugeFunc(options, func() float64 {
		ctx, cancel := context.WithTimeout(context.Background(), timeouts.HealthQuery)
		defer cancel()
		count, err := jobs.Unfinished(ctx)
		if err != nil {
			return math.NaN()
		}
		return float64(count)
	})
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

func (m *metrics) countRequests() http.RoundTripper {
	return promhttp.InstrumentRoundTripperCounter(m.requests, http.DefaultTransport)
}

func (m *metrics) timeRun() (done func()) {
	m.running.Inc()
	timer := prometheus.NewTimer(m.runTime)
	return func() {
		m.running.Dec()
		timer.ObserveDuration()
	}
}
