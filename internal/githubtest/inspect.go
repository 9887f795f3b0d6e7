package githubtest

// This file holds what tests can see of the server.

// Calls counts the requests for an operation, refused ones too.
func (s *Server) Calls(operation string) int {
	defer s.lock()()
	return s.calls[operation]
}

// File returns a file as it is at a commit, or "" if it is not there.
func (s *Server) File(commit, path string) string {
	return s.git.file(commit, path)
}

// Head is a pull request's newest commit.
func (s *Server) Head(number int) string {
	defer s.lock()()
	return s.pulls.all[number-1].head
}

// Comments returns the comments on a pull request's main page.
func (s *Server) Comments(number int) []Comment {
	defer s.lock()()
	var comments []Comment
	for _, comment := range s.pulls.all[number-1].comments {
		comments = append(comments, *comment)
	}
	return comments
}

// Threads returns a pull request's review threads, oldest first.
func (s *Server) Threads(number int) []Thread {
	defer s.lock()()
	var threads []Thread
	for _, thread := range s.pulls.all[number-1].threads {
		threads = append(threads, *thread)
	}
	return threads
}

// Reviews counts a pull request's reviews.
func (s *Server) Reviews(number int) int {
	defer s.lock()()
	return s.pulls.all[number-1].reviews
}

// ReviewBody is the text of a pull request's latest review.
func (s *Server) ReviewBody(number int) string {
	defer s.lock()()
	return s.pulls.all[number-1].reviewBody
}

// Checks returns the check runs on a commit, oldest first; for "", those on every commit.
func (s *Server) Checks(head string) []Check {
	defer s.lock()()
	var checks []Check
	for _, check := range s.checks.all {
		if head == "" || check.Head == head {
			checks = append(checks, *check)
		}
	}
	return checks
}

// Deliveries takes the events that have happened since it was last called.
func (s *Server) Deliveries() []Delivery {
	defer s.lock()()
	taken := s.events.pending
	s.events.pending = nil
	return taken
}
