//go:build linux

package bot

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/google/go-github/v62/github"
)

// largestDelivery is GitHub's own limit.
const largestDelivery = 25 << 20

func (b *bot) webhook(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	status, message := b.receive(w, r)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, message+"\n")
	b.metrics.webhooks.WithLabelValues(strconv.Itoa(status)).Observe(time.Since(began).Seconds())
	b.log.Debug("webhook", "delivery", github.DeliveryID(r), "event", github.WebHookType(r), "status", status)
}

// receive verifies and stores a delivery, and calls nobody.
func (b *bot) receive(w http.ResponseWriter, r *http.Request) (status int, message string) {
	const tooLarge = "the body is larger than GitHub ever sends"
	if !b.ready.Load() {
		return http.StatusServiceUnavailable, "not ready"
	}
	if r.ContentLength > largestDelivery {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, largestDelivery))
	if errors.As(err, new(*http.MaxBytesError)) {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	if err != nil {
		return http.StatusBadRequest, "the body broke off"
	}
	if github.ValidateSignature(r.Header.Get(github.SHA256SignatureHeader), body, b.app.secret) != nil {
		return http.StatusUnauthorized, "the signature is missing or wrong; check the App's webhook secret"
	}
	e, err := readEvent(b.app.id, github.WebHookType(r), github.DeliveryID(r), body)
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}
	if e == nil {
		return http.StatusOK, "nothing to do"
	}
	fresh, err := b.store.Add(e.Delivery, e)
	if err != nil {
		b.log.Error("cannot store a delivery", "delivery", e.Delivery, "error", err)
		return http.StatusServiceUnavailable, "the database does not answer"
	}
	if !fresh {
		return http.StatusOK, "already stored"
	}
	return http.StatusAccepted, "stored"
}
