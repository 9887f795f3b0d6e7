package engine

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"sync"
)

// killers remembers which tests killed where, to guess which will next.
type killers struct {
	mu    sync.Mutex
	kills map[place]map[*test]int
}

func (k *killers) note(j *job, killer *test) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, where := range []place{j.line(), j.declaration()} {
		if k.kills[where] == nil {
			k.kills[where] = map[*test]int{}
		}
		k.kills[where][killer]++
	}
}

// likeliestFirst orders tests by their chance of killing for the time they take. A test is
// likelier when it has killed nearby, is named after the declaration, or reaches little else.
func (k *killers) likeliestFirst(j *job, tests []*test) []*test {
	declaration := strings.ToLower(j.site.Enclosing)
	declaration = declaration[strings.LastIndexAny(declaration, ".:")+1:]
	declaration, _, _ = strings.Cut(declaration, "/")

	worth := make(map[*test]float64, len(tests))
	k.mu.Lock()
	onLine, inDeclaration := k.kills[j.line()], k.kills[j.declaration()]
	for _, t := range tests {
		chance := float64(1+30*onLine[t]+5*inDeclaration[t]) / math.Sqrt(float64(1+t.breadth))
		if strings.Contains(strings.ToLower(t.Name), declaration) {
			chance *= 4
		}
		worth[t] = chance / (1 + t.MS)
	}
	k.mu.Unlock()

	ordered := slices.Clone(tests)
	slices.SortStableFunc(ordered, func(a, b *test) int { return cmp.Compare(worth[b], worth[a]) })
	return ordered
}
