package shop

import "testing"

func TestShipping(t *testing.T) {
	for order, want := range map[Order]int{
		{Total: 2000}:                499,
		{Total: 8000}:                0,
		{Total: 2000, Member: true}:  0,
		{Total: 8000, Express: true}: 1299,
	} {
		if got := Shipping(order); got != want {
			t.Errorf("Shipping(%+v) = %d, want %d", order, got, want)
		}
	}
}

func TestMissing(t *testing.T) {
	for total, want := range map[int]int{2000: 3000, 8000: 0} {
		if got := Missing(Order{Total: total}); got != want {
			t.Errorf("Missing with a total of %d = %d, want %d", total, got, want)
		}
	}
}
