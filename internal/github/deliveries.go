package github

import (
	"context"
	"net/http"
	"time"

	api "github.com/google/go-github/v62/github"
)

// MaxDeliveryBytes is the largest body that GitHub sends to a webhook.
const MaxDeliveryBytes = 25 << 20

// Delivery is one event that GitHub sends to a webhook. A repeat has the same GUID.
type Delivery struct{ GUID, Event string }

// DeliveryOf reads the headers of a request to the webhook.
func DeliveryOf(r *http.Request) Delivery { return Delivery{api.DeliveryID(r), api.WebHookType(r)} }

// Signed reports whether a request's body was signed with the App's webhook secret.
func (a *App) Signed(r *http.Request, body []byte) bool {
	return api.ValidateSignature(r.Header.Get(api.SHA256SignatureHeader), body, a.secret) == nil
}

// Attempt is an entry in GitHub's log of deliveries. Arrived says that the webhook accepted it.
type Attempt struct {
	Delivery
	ID      int64
	Arrived bool
}

// AttemptsSince returns the log, newest first, and GitHub's time when the reading began.
func (a *App) AttemptsSince(ctx context.Context, since time.Time) (attempts []Attempt, now time.Time, err error) {
	for page := (&api.ListCursorOptions{PerPage: 100}); ; {
		listed, response, err := read(ctx, a.self, func(ctx context.Context) ([]*api.HookDelivery, *api.Response, error) {
			return a.self.api.Apps.ListHookDeliveries(ctx, page)
		})
		if err != nil {
			return nil, now, err
		}
		if page.Cursor == "" {
			now = dateOf(response)
		}
		page.Cursor = response.Cursor
		for _, d := range listed {
			if d.GetDeliveredAt().Before(since) {
				page.Cursor = ""
				continue
			}
			arrived := d.GetStatusCode() >= http.StatusOK && d.GetStatusCode() < http.StatusMultipleChoices
			attempts = append(attempts, Attempt{Delivery{d.GetGUID(), d.GetEvent()}, d.GetID(), arrived})
		}
		if page.Cursor == "" {
			return attempts, now, nil
		}
	}
}

// Payload returns the body that an attempt carried.
func (a *App) Payload(ctx context.Context, attempt Attempt) ([]byte, error) {
	delivery, _, err := read(ctx, a.self, func(ctx context.Context) (*api.HookDelivery, *api.Response, error) {
		return a.self.api.Apps.GetHookDelivery(ctx, attempt.ID)
	})
	return delivery.GetRequest().GetRawPayload(), err
}
