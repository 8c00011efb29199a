// A thread, a collection, and a null reference that the runtime learns of by a fault.
using System;
using System.Threading;

class Hot
{
    static void Main()
    {
        long digits = 0;
        var counter = new Thread(() => {
            for (int i = 0; i < 200000; i++)
                digits += i.ToString().Length;
        });
        counter.Start();
        GC.Collect();
        counter.Join();

        try {
            string nothing = null;
            Console.WriteLine(nothing.Length);
        } catch (NullReferenceException) {
            Console.WriteLine(digits);
        }
    }
}
