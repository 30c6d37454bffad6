// The gambler's ruin, by odds and first purse: an elementwise recurrence of i32.

fn run(state, steps) {
    let rounds = state[0];
    let purse = state[1];
    let draw = state[2];
    let odds = state[3];
    for step in 0..steps {
        let playing = (purse > 0) & (purse < 29);
        draw = (draw * 1277 + 12345) % 1000003;
        let after = where(draw < odds, purse + 1, purse - 1);
        rounds = rounds + playing;
        purse = where(playing, after, purse);
    }
    [rounds, purse, draw]
}
