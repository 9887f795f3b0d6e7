// Package shop prices the delivery of an order. Its tests run every line, and still miss a defect.
package shop

// Prices are in cents.
const (
	freeShippingFrom = 5000
	standardShipping = 499
	expressShipping  = 1299
)

// Order is what a customer is about to pay for.
type Order struct {
	Total   int
	Express bool
	Member  bool
}

// Shipping is free for members and for orders of 50.00 or more, unless they are express.
func Shipping(order Order) int {
	if order.Express {
		return expressShipping
	}
	if order.Member || order.Total >= freeShippingFrom {
		return 0
	}
	return standardShipping
}

// Missing is how much more must be ordered to get free shipping.
func Missing(order Order) int {
	return max(0, freeShippingFrom-order.Total)
}
