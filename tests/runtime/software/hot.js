// Code that is optimised and then deoptimised, regular expressions, WebAssembly's traps and a child process.
const add = (a, b) => a + b;
let sum = 0;
for (let i = 0; i < 1e6; i++) sum = add(sum, i % 7);
console.log(sum, add("a", "b"), "x".repeat(1e4).replace(/x{3}/g, "y").length);

// (module (memory 1) (func (export "f") (param i32) (result i32) (i32.load (local.get 0))))
const bytes = "0061736d0100000001060160017f017f030201000503010001070501016600000a0901070020002802000b";
const {f} = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(bytes, "hex"))).exports;
try {
    console.log(f(0));
    f(1 << 20);
} catch (error) {
    console.log(error.message);
}

require("child_process").exec("echo child", (error, output) => console.log(error, output));
