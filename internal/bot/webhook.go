//go:build linux

package bot

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/kalku/action/internal/bot/store"
	"github.com/kalku/action/internal/github"
)

// webhook receives GitHub's deliveries.
type webhook struct {
	// app is nil while the bot is starting or stopping.
	app     atomic.Pointer[github.App]
	store   *store.Store
	metrics *metrics
	log     *slog.Logger
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began, delivery := time.Now(), github.DeliveryOf(r)
	status, message := h.receive(w, r, delivery)
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.WriteHeader(status)
	_, _ = io.WriteString(w, message+"\n")
	h.metrics.webhooks.WithLabelValues(strconv.Itoa(status)).Observe(time.Since(began).Seconds())
	h.log.Debug("webhook", "delivery", delivery.GUID, "event", delivery.Event, "status", status)
}

// receive verifies and stores a delivery, and makes no request to GitHub.
func (h *webhook) receive(w http.ResponseWriter, r *http.Request, delivery github.Delivery) (status int, message string) {
	const tooLarge = "the body is larger than GitHub ever sends"
	app := h.app.Load()
	if app == nil {
		return http.StatusServiceUnavailable, "not ready"
	}
	if r.ContentLength > github.MaxDeliveryBytes {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, github.MaxDeliveryBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		return http.StatusRequestEntityTooLarge, tooLarge
	}
	if err != nil {
		return http.StatusBadRequest, "the body broke off"
	}
	if !app.Signed(r, body) {
		return http.StatusUnauthorized, "the signature is missing or wrong; check the App's webhook secret"
	}
	e, err := readEvent(app.ID, delivery, body)
	if err != nil {
		return http.StatusBadRequest, err.Error()
	}
	if e == nil {
		return http.StatusOK, "nothing to do"
	}
	fresh, err := h.store.Add(e.Delivery, e)
	if err != nil {
		h.log.Error("cannot store a delivery", "delivery", e.Delivery, "error", err)
		return http.StatusServiceUnavailable, "the database does not answer"
	}
	if !fresh {
		return http.StatusOK, "already stored"
	}
	return http.StatusAccepted, "stored"
}
