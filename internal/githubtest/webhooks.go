package githubtest

import (
	"bytes"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"
)

// Delivery is a webhook event. The server keeps them until a test takes and delivers them.
type Delivery struct {
	GUID, Event string
	Payload     []byte
}

type attempt struct {
	Delivery
	status int
	at     time.Time
}

// events holds the deliveries that no test has taken yet, and the log of attempts to deliver.
type events struct {
	t        testing.TB
	url      string
	pending  []Delivery
	attempts []attempt
}

// Request is the delivery as GitHub sends it, signed with the secret.
func (d Delivery) Request(url, secret string) *http.Request {
	signature := hmac.New(sha256.New, []byte(secret))
	signature.Write(d.Payload)
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(d.Payload))
	if err != nil {
		panic(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("X-GitHub-Event", d.Event)
	request.Header.Set("X-GitHub-Delivery", d.GUID)
	request.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", signature.Sum(nil)))
	return request
}

// emit queues a real payload of this kind, with the facts of this server written over it.
func (log *events) emit(event, action string, facts object) {
	payload, err := example(event, action)
	if err != nil {
		log.t.Error(err)
		return
	}
	overlay(payload, facts)
	overlay(payload, object{"repository": describeRepository(log.url), "installation": object{"id": InstallationID}})
	encoded, _ := json.Marshal(payload)
	log.pending = append(log.pending, Delivery{rand.Text(), event, encoded})
}

func overlay(onto, facts object) {
	for key, fact := range facts {
		below, isObject := onto[key].(object)
		if above, alsoObject := fact.(object); isObject && alsoObject {
			overlay(below, above)
		} else {
			onto[key] = fact
		}
	}
}

type examplesOfEvent struct {
	Name     string
	Examples []json.RawMessage
}

var examples = sync.OnceValues(func() (all []examplesOfEvent, err error) {
	err = readInstalled("webhooks.json", &all)
	return all, err
})

func example(event, action string) (object, error) {
	all, err := examples()
	if err != nil {
		return nil, err
	}
	for _, raw := range all[slices.IndexFunc(all, func(e examplesOfEvent) bool { return e.Name == event })].Examples {
		var payload object
		if bytes.Contains(raw, []byte(strconv.Quote(action))) && json.Unmarshal(raw, &payload) == nil && payload["action"] == action {
			return payload, nil
		}
	}
	return nil, fmt.Errorf("no example of %s.%s", event, action)
}

func (a attempt) describe(id int) object {
	return object{"id": id, "guid": a.GUID, "event": a.Event, "status_code": a.status, "delivered_at": a.at}
}

// listDeliveries lists newest first; the cursor is the id to go on from.
func (log *events) listDeliveries(c *call) (int, any) {
	id, err := strconv.Atoi(c.URL.Query().Get("cursor"))
	if err != nil {
		id = len(log.attempts)
	}
	listed := []object{}
	for ; id > 0 && len(listed) < 100; id-- {
		listed = append(listed, log.attempts[id-1].describe(id))
	}
	if id > 0 {
		c.reply.Set("Link", fmt.Sprintf(`<%s/app/hook/deliveries?cursor=%d>; rel="next"`, log.url+apiPath, id))
	}
	return http.StatusOK, listed
}

func (log *events) getDelivery(c *call) (int, any) {
	id := int(c.number("delivery_id"))
	if id < 1 || id > len(log.attempts) {
		return notFound()
	}
	described := log.attempts[id-1].describe(id)
	described["request"] = object{"payload": json.RawMessage(log.attempts[id-1].Payload)}
	return http.StatusOK, described
}
