// SPDX-License-Identifier: GPL-2.0

// A program to trace: goroutines that wait for each other, and a stack that grows.
package main

var sink int

//go:noinline
func spin(rounds int) {
	for i := 0; i < rounds; i++ {
		sink += i
	}
}

//go:noinline
func descend(depth int) {
	var room [64]int

	room[depth%64] = depth
	if depth > 0 {
		descend(depth - 1)
	}
	sink += room[sink%64&63]
}

//go:noinline
func produce(numbers chan int) {
	for i := 0; i < 50; i++ {
		spin(100 + i)
		numbers <- i
	}
	close(numbers)
}

//go:noinline
func consume(numbers chan int, done chan bool) {
	for i := range numbers {
		spin(300 + 10*i)
	}
	descend(40)
	done <- true
}

func main() {
	numbers, done := make(chan int), make(chan bool)

	go produce(numbers)
	go consume(numbers, done)
	<-done
	spin(10)
}
