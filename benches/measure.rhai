// Times one script of programs/ as `measure` in peers.py times a peer, and prints a JSON line.
// `launches` counts the last run; `peak_bytes` covers all six, and includes the inputs.

if args.len() != 4 {
    throw "usage: arrhai measure.rhai PROGRAM FOLDER INPUTS STEPS, with 0.npy, 1.npy... in FOLDER";
}
let name = args[0];
let folder = args[1];
let inputs = parse_int(args[2]);
let steps = parse_int(args[3]);

import `programs/${name}` as program;

let times = [];
let launches = 0;
let results = [];
for attempt in 0..6 {
    results = [];
    let state = [];
    for index in 0..inputs {
        state.push(load(`${folder}/${index}.npy`));
    }
    state = compute(state);

    let launches_before = kernel_stats().launches;
    let start = timestamp();
    results = compute(program::run(state, steps));
    times.push(1000.0 * start.elapsed);
    launches = kernel_stats().launches - launches_before;
}
let peak_bytes = mem_stats().peak_bytes;

let warm = times.extract(1);
warm.sort();
let figures = #{
    workload: name,
    first_ms: times[0],
    ms: warm[2],
    check: sum(abs(results[0] * 1.0)).item(),
    launches: launches,
    peak_bytes: peak_bytes,
};
print(figures.to_json());
