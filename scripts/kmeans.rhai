// Clusters the rows of a matrix with Lloyd's k-means, starting from its first rows.
//
//     arrhai scripts/kmeans.rhai FILE.npy [CLUSTERS=10] [STEPS=20]

fn positive_integer(text, name) {
    let number = 0;
    try {
        number = parse_int(text);
    } catch {
        throw `${name} must be a whole number, not "${text}"`;
    }
    if number < 1 {
        throw `${name} must be at least 1, not ${number}`;
    }
    number
}

if args.len() < 1 || args.len() > 3 {
    throw "usage: arrhai kmeans.rhai FILE.npy [CLUSTERS=10] [STEPS=20]";
}
let clusters = if args.len() > 1 { positive_integer(args[1], "CLUSTERS") } else { 10 };
let steps = if args.len() > 2 { positive_integer(args[2], "STEPS") } else { 20 };

let points = load(args[0]).astype(f32);
if points.ndim != 2 {
    throw `${args[0]} must be a matrix with one point a row, but its shape is ${points.shape}`;
}
if len(points) < clusters {
    throw `${clusters} clusters need as many points, but ${args[0]} has ${len(points)}`;
}

let centres = points[:clusters];
let sizes = zeros(clusters, i64);
for step in 0..steps {
    let d = points[:, newaxis, :] - centres[newaxis, :, :];    // never stored
    let nearest = argmin(sum(d * d, 2), 1);
    let member = nearest[:, newaxis] == arange(clusters);
    sizes = sum(member, 0);

    // An empty cluster has no mean, and keeps its centre.
    let count = sizes[:, newaxis].astype(f32);
    centres = where(count > 0, member.astype(f32).T @ points / count, centres);
}

let total = format(sum(centres.astype(f64)).item(), ".2f");
print(`cluster sizes: ${sizes.to_list()}`);
print(`sum of the centres: ${total}`);
