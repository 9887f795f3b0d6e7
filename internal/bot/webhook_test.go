//go:build linux

package bot_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/kalku/action/internal/githubtest"
	"github.com/kalku/action/internal/postgrestest"
)

func statusOf(t testing.TB, request *http.Request) int {
	t.Helper()
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return 0
	}
	_ = response.Body.Close()
	return response.StatusCode
}

func TestBadDeliveriesAreNotStoredAndGoodOnesOnce(t *testing.T) {
	w := newWorld(t)
	p := w.startBot()
	head := w.Head(w.OpenPull(onlyProse))
	good, url := w.Deliveries()[0], p.url+"/webhook"
	signed := func(event string, payload []byte) *http.Request {
		return githubtest.Delivery{GUID: good.GUID, Event: event, Payload: payload}.Request(url, githubtest.WebhookSecret)
	}
	unsigned := signed(good.Event, good.Payload)
	unsigned.Header.Del("X-Hub-Signature-256")
	padded := append(bytes.Repeat([]byte(" "), 25<<20), good.Payload...)
	oversized, chunked := signed(good.Event, padded), signed(good.Event, padded)
	oversized.Header.Set("Expect", "100-continue")
	chunked.ContentLength = -1

	for name, c := range map[string]struct {
		request *http.Request
		want    int
	}{
		"a wrong signature":    {good.Request(url, "another secret"), http.StatusUnauthorized},
		"no signature":         {unsigned, http.StatusUnauthorized},
		"an oversized body":    {oversized, http.StatusRequestEntityTooLarge},
		"one of unknown size":  {chunked, http.StatusRequestEntityTooLarge},
		"an unknown event":     {signed("brand_new", good.Payload), http.StatusOK},
		"an action of no note": {signed(good.Event, []byte(`{"action":"labeled"}`)), http.StatusOK},
		"no JSON":              {signed(good.Event, []byte("payload=x")), http.StatusBadRequest},
		"no installation":      {signed(good.Event, []byte(`{"action":"opened"}`)), http.StatusBadRequest},
	} {
		if got := statusOf(t, c.request); got != c.want {
			t.Errorf("%s: status %d, want %d", name, got, c.want)
		}
	}

	// All had the good one's id, so it is new only if none was stored.
	if status := w.Deliver(url, good); status != http.StatusAccepted {
		t.Errorf("the good delivery got status %d", status)
	}
	p.awaitIdle()
	looks := w.Calls("pulls/get")
	if status := w.Deliver(url, good); status != http.StatusOK {
		t.Errorf("its repeat got status %d", status)
	}
	p.awaitIdle()
	wantText(t, w.wantChecks(head, "success").Title, "Nothing to mutate")
	if w.Calls("pulls/get") != looks {
		t.Error("the repeat was worked on")
	}
}

func TestOfDeliveriesThatComeAtOnceEachIsNewOnce(t *testing.T) {
	const ids, copies = 20, 4
	w := newWorld(t)
	p := w.startBot()
	w.OpenPull(onlyProse)
	delivery := w.Deliveries()[0]
	var statuses [ids][copies]int
	var sending sync.WaitGroup
	for i := range ids * copies {
		delivery.GUID = fmt.Sprint(i % ids)
		request := delivery.Request(p.url+"/webhook", githubtest.WebhookSecret)
		sending.Go(func() { statuses[i%ids][i/ids] = statusOf(t, request) })
	}
	sending.Wait()
	for id, got := range statuses {
		if slices.Sort(got[:]); got != [copies]int{http.StatusOK, http.StatusOK, http.StatusOK, http.StatusAccepted} {
			t.Errorf("delivery %d got the statuses %v", id, got)
		}
	}
}

// BenchmarkWebhook has eight senders deliver distinct, real pull_request payloads while the bot works on them.
func BenchmarkWebhook(b *testing.B) {
	b.Run("SQLite", func(b *testing.B) { benchmarkWebhook(b) })
	b.Run("PostgreSQL", func(b *testing.B) { benchmarkWebhook(b, "--database-url="+postgrestest.Start(b)) })
}

func benchmarkWebhook(b *testing.B, args ...string) {
	const senders, promised = 8, 100 * time.Millisecond
	w := newWorld(b)
	p := w.startBot(args...)
	w.OpenPull(onlyProse)
	delivery := w.Deliveries()[0]

	var mu sync.Mutex
	var times []time.Duration
	var sending sync.WaitGroup
	free := make(chan struct{}, senders)
	for i := 0; b.Loop(); i++ {
		delivery.GUID = fmt.Sprint("delivery-", i)
		request := delivery.Request(p.url+"/webhook", githubtest.WebhookSecret)
		free <- struct{}{}
		sending.Go(func() {
			began := time.Now()
			if status := statusOf(b, request); status != http.StatusAccepted {
				b.Errorf("status %d", status)
			}
			took := time.Since(began)
			<-free
			mu.Lock()
			defer mu.Unlock()
			times = append(times, took)
		})
	}
	sending.Wait()

	slices.Sort(times)
	p99 := times[len(times)*99/100]
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(p99.Seconds()*1000, "p99-ms")
	if p99 >= promised {
		b.Errorf("p99 is %s, and should be under %s", p99, promised)
	}
}
