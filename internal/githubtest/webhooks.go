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

// Deliveries takes the events that have happened since it was last called.
func (s *Server) Deliveries() []Delivery {
	defer s.lock()()
	taken := s.pending
	s.pending = nil
	return taken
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

// Deliver sends a delivery once, logs the attempt, and returns its status: 0 if nobody answered.
func (s *Server) Deliver(url string, d Delivery) (status int) {
	if response, err := http.DefaultClient.Do(d.Request(url, WebhookSecret)); err == nil {
		status = response.StatusCode
		_ = response.Body.Close()
	}
	defer s.lock()()
	s.attempts = append(s.attempts, attempt{d, status, s.now()})
	return status
}

// Miss logs a delivery as one that found nobody listening.
func (s *Server) Miss(d Delivery) {
	defer s.lock()()
	s.attempts = append(s.attempts, attempt{d, 0, s.now()})
}

// Enqueue puts a pull request in the merge queue, and returns the commit to be checked.
func (s *Server) Enqueue(number int) string {
	defer s.lock()()
	base := s.git("", "rev-parse", "main")
	ref := fmt.Sprintf("refs/heads/gh-readonly-queue/main/pr-%d-%s", number, base)
	head := s.merge(ref, s.pulls[number-1].head)
	s.emit("merge_group", "checks_requested", object{
		"merge_group": object{"head_sha": head, "head_ref": ref, "base_sha": base, "base_ref": "refs/heads/main"},
	})
	return head
}

// Rerun asks for a check run again: by its own button if one is named, else by GitHub's link.
func (s *Server) Rerun(check Check, button string) {
	defer s.lock()()
	if button == "" {
		s.emit("check_run", "rerequested", object{"check_run": check.describe()})
		return
	}
	s.emit("check_run", "requested_action", object{"check_run": check.describe(), "requested_action": object{"identifier": button}})
}

// RerunAll asks for all of a commit's checks again. As for a fork, the event names no pull request.
func (s *Server) RerunAll(head string) {
	defer s.lock()()
	s.emit("check_suite", "rerequested", object{
		"check_suite": object{"head_sha": head, "head_branch": nil, "pull_requests": []object{}, "app": object{"id": AppID}},
	})
}

func (s *Server) emitPull(action string, p *pull) {
	s.emit("pull_request", action, object{"number": p.number, "pull_request": s.describePull(p)})
}

// emit queues a real payload of this kind, with the facts of this server written over it.
func (s *Server) emit(event, action string, facts object) {
	payload, err := example(event, action)
	if err != nil {
		s.t.Error(err)
		return
	}
	overlay(payload, facts)
	overlay(payload, object{"repository": s.repository(), "installation": object{"id": installationID}})
	encoded, _ := json.Marshal(payload)
	s.pending = append(s.pending, Delivery{rand.Text(), event, encoded})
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
func (s *Server) listDeliveries(c *call) (int, any) {
	id, err := strconv.Atoi(c.URL.Query().Get("cursor"))
	if err != nil {
		id = len(s.attempts)
	}
	listed := []object{}
	for ; id > 0 && len(listed) < 100; id-- {
		listed = append(listed, s.attempts[id-1].describe(id))
	}
	if id > 0 {
		c.reply.Set("Link", fmt.Sprintf(`<%s/app/hook/deliveries?cursor=%d>; rel="next"`, s.APIURL, id))
	}
	return http.StatusOK, listed
}

func (s *Server) getDelivery(c *call) (int, any) {
	id := int(c.number("delivery_id"))
	if id < 1 || id > len(s.attempts) {
		return notFound()
	}
	described := s.attempts[id-1].describe(id)
	described["request"] = object{"payload": json.RawMessage(s.attempts[id-1].Payload)}
	return http.StatusOK, described
}
