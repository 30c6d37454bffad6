//! An axis: the range of values that it shows, and where each falls along it.

use crate::array::Array;
use crate::error::{Result, fail};
use crate::op::DType;
use crate::op::Elementwise::{Add, IsFinite, Log10, Maximum, Minimum, Multiply, Subtract};

/// A range narrower than this share of its size, or than the second number, has no room for ticks.
const NARROWEST: [f64; 2] = [1e-13, 1e-290];

/// The powers of ten that an `f64` holds.
const DECADES: [f64; 2] = [-324.0, 308.255];

/// Up to this many lengths of an axis away from it, an `f32` tells a position to within a pixel.
const NEAR: f64 = 100.0;

/// Positions stop here, so that their sums and differences are finite.
const FARTHEST: f64 = 1e300;

/// The least and the greatest of some values.
pub type Extent = [f64; 2];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Scale {
    #[default]
    Linear,
    Log,
}

impl Scale {
    fn forward(self, value: f64) -> f64 {
        if self == Scale::Log { value.log10() } else { value }
    }

    /// How far each way a range reaches that has only this point to show.
    fn around(self, centre: f64) -> f64 {
        match self {
            Scale::Linear if centre.abs() < 1e3 * NARROWEST[1] => 0.5,
            Scale::Linear => centre.abs() / 20.0,
            Scale::Log => (4.0 * self.least_reach(centre)).max(0.5),
        }
    }

    /// How far each way from its centre a range must reach to have ticks. The tiniest numbers can
    /// only have those of whole decades.
    fn least_reach(self, centre: f64) -> f64 {
        match self {
            Scale::Linear => (NARROWEST[0] * centre.abs()).max(NARROWEST[1]),
            Scale::Log if centre < NARROWEST[1].log10() => 1.0,
            Scale::Log => NARROWEST[0] * centre.abs().max(1.0),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct AxisOptions {
    pub scale: Scale,
    /// Where the axis starts and ends, if not where the data does. They may fall.
    pub limits: [Option<f64>; 2],
}

#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub scale: Scale,
    /// Where it starts and ends; on a log scale, as powers of ten.
    pub ends: [f64; 2],
    /// Whether only whole numbers get ticks.
    pub is_discrete: bool,
    /// How far the data goes past an end, in lengths of the axis.
    overshoot: f64,
}

impl Axis {
    /// An axis that shows `extent` with a share of it to spare at each end, unless limits are
    /// given. Errors call those by `name`.
    pub fn fit(
        options: AxisOptions,
        name: &str,
        extent: Option<Extent>,
        margins: [f64; 2],
    ) -> Result<Axis> {
        let AxisOptions { scale, limits } = options;
        if let Some(limit) = limits.iter().flatten().find(|&&at| !scale.forward(at).is_finite()) {
            let kind = if scale == Scale::Log { "positive and finite" } else { "finite" };
            fail!(Argument, "{name} must be {kind}, not {limit:?}");
        }
        let data = extent.map_or([0.0, 1.0], |extent| extent.map(|value| scale.forward(value)));
        let [low, high] = with_margins(scale, data, margins);
        let beyond = |limit: f64, own: f64, direction: f64| {
            let is_apart = (own - limit) * direction > 0.0 && !is_narrow(scale, [limit, own]);
            let reach = 2.0 * scale.around(limit).max(half([low, high]));
            if is_apart { own } else { held(scale, limit + direction * reach) }
        };
        let ends = match limits.map(|limit| limit.map(|value| scale.forward(value))) {
            [None, None] => [low, high],
            [Some(start), None] => [start, beyond(start, high, 1.0)],
            [None, Some(end)] => [beyond(end, low, -1.0), end],
            [Some(start), Some(end)] => [start, end],
        };
        if is_narrow(scale, ends) {
            fail!(Argument, "{name} must be further apart");
        }
        let mut axis = Axis { scale, ends, is_discrete: false, overshoot: 0.0 };
        let excess = |&value: &f64| (axis.fraction(value) - 0.5).abs() - 0.5;
        axis.overshoot = extent.iter().flatten().map(excess).fold(0.0, f64::max);
        Ok(axis)
    }

    /// Half of the way from its start to its end. The whole might not be finite.
    pub fn half(&self) -> f64 {
        half(self.ends)
    }

    /// Whether some of the data lies outside it.
    pub fn cuts(&self) -> bool {
        self.overshoot > 0.0
    }

    /// Where a value falls: 0 at the start, and 1 at the end.
    pub fn fraction(&self, value: f64) -> f64 {
        let [start, value] = [self.ends[0], self.scale.forward(value)];
        half([start, value]) / self.half()
    }

    /// Where each value falls, if the axis runs between two positions. What it has no place for,
    /// such as NaN, gets a position that is not finite.
    pub fn place(&self, values: &Array, [from, to]: [f64; 2]) -> Result<Array> {
        let (half, is_near) = (self.half(), self.overshoot < NEAR);
        let exact = centre(self.ends);
        let suits_single = is_near
            && half.abs() > 1e-25
            && exact.abs() + half.abs() < 1e30
            && (self.scale == Scale::Linear || half.abs() > 0.01 * exact.abs().max(1.0));
        let mut values = if suits_single { floats(values) } else { values.astype(DType::F64) };
        if self.scale == Scale::Log {
            values = values.apply(Log10)?;
        }
        // The centre goes first, so that a narrow range loses no digits and a wide one stays finite.
        let centre = if values.dtype() == DType::F32 { f64::from(exact as f32) } else { exact };
        let slope = (to - from) / 2.0 / half;
        let middle = from.midpoint(to) + (centre - exact) * slope;
        let positions = values.with(Subtract, centre)?.with(Multiply, slope)?.with(Add, middle)?;
        if is_near && exact.abs() + NEAR * half.abs() < FARTHEST {
            return Ok(positions.astype(DType::F32));
        }
        let positions = positions.with(Maximum, -FARTHEST)?.with(Minimum, FARTHEST)?;
        values.apply(IsFinite)?.choose((&positions).into(), f64::NAN.into())
    }
}

/// As `f32` if that holds them exactly, else as `f64`.
pub fn floats(values: &Array) -> Array {
    values.astype(values.dtype().promote(DType::F32))
}

fn half([start, end]: [f64; 2]) -> f64 {
    end / 2.0 - start / 2.0
}

fn centre([start, end]: [f64; 2]) -> f64 {
    start.midpoint(end)
}

fn is_narrow(scale: Scale, ends: [f64; 2]) -> bool {
    half(ends).abs() < scale.least_reach(centre(ends))
}

fn held(scale: Scale, end: f64) -> f64 {
    let [least, greatest] = if scale == Scale::Log { DECADES } else { [f64::MIN, f64::MAX] };
    end.clamp(least, greatest)
}

fn with_margins(scale: Scale, data: Extent, margins: [f64; 2]) -> Extent {
    let [below, above] = match is_narrow(scale, data) {
        true => [scale.around(centre(data)); 2],
        false => margins.map(|share| 2.0 * share * half(data)),
    };
    [data[0] - below, data[1] + above].map(|end| held(scale, end))
}
