// Loops that only a signal preempts, a nil dereference, collections and a child process.
package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"sync/atomic"
)

func dereference(pointer *int) (fault interface{}) {
	defer func() { fault = recover() }()
	return *pointer
}

func main() {
	var stop int32
	done := make(chan bool)
	for i := 0; i < 4; i++ {
		go func() {
			for atomic.LoadInt32(&stop) == 0 {
			}
			done <- true
		}()
	}

	for i := 0; i < 3; i++ {
		runtime.Gosched()
		runtime.GC()
	}
	atomic.StoreInt32(&stop, 1)
	for i := 0; i < 4; i++ {
		<-done
	}

	kept := map[int][]int{}
	for i := 0; i < 20000; i++ {
		kept[i%100] = make([]int, i%500)
	}

	output, err := exec.Command("echo", "child").Output()
	fmt.Println(len(kept), dereference(nil), string(output), err)
}
