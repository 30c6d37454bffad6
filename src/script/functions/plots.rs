//! `plot`, `scatter`, `hist` and `imshow`: their arguments, and where their figures go.

use std::path::Path;

use rhai::Dynamic;

use super::{Function, functions};
use crate::array::{Array, Selector};
use crate::error::{Result, fail};
use crate::io;
use crate::plot::{
    self, Aspect, AxisOptions, Binning, Bins, Curve, Figure, Format, Label, MOST_BINS, MOST_SERIES,
    MarkerOptions, Options, Origin, Placement, Scale,
};
use crate::script::call::Call;
use crate::script::convert::{self, Output, expected, is_absent, one_or_more, text};
use crate::script::stack;

/// The largest `s`, which is a marker 139 pixels wide.
const LARGEST_MARKER: f64 = 10_000.0;

pub const FUNCTIONS: &[Function] = functions![
    /// Draws lines through points, in the terminal or to a .png or .svg `file`.
    /// With no `y`, the first argument is drawn against 0, 1, 2 and so on.
    /// A 2-d array's columns, or a list of arrays, are several series. NaN leaves a gap.
    /// `label` and `color` take a string, or a list with one for each series.
    /// `xlim` and `ylim` are [start, end]; `xscale` and `yscale` can be "log".
    /// `size` is [width, height], in characters or in a file's pixels.
    /// > plot([0, 1, 4, 9], #{ size: [24, 7] })
    ///  ┌─────────────────────┐
    ///  │                  ⡠⠔⠁│
    /// 5┤              ⢀⡠⠒⠉   │
    ///  │          ⣀⠤⠔⠊⠁      │
    /// 0┤⢀⣀⣀⣀⠤⠤⠤⠒⠊⠉           │
    ///  └┬──────┬─────┬──────┬┘
    ///   0      1     2      3
    (
        "plot(x, y?, *, title?, xlabel?, ylabel?, label?, labels?, color?, xlim?, ylim?, xscale?, \
         yscale?, aspect?, grid?, size?, file?)",
        |call| show(call, || Figure::lines(curves(call)?, chart_options(call)?))
    ),
    /// Draws a marker at each point, in the terminal or to a .png or .svg `file`.
    /// `c` has a value for each point, which `cmap`, `vmin`, `vmax` and `norm` turn into a colour.
    /// `s` is the markers' area and `alpha` their opacity. Other options are those of `plot`.
    /// > let t = linspace(0, 20, 500);
    /// > scatter(t * cos(t), t * sin(t), #{ c: t, cmap: "plasma", file: "spiral.png" });
    (
        "scatter(x, y, *, c?, cmap?, vmin?, vmax?, norm?, s?, alpha?, title?, xlabel?, ylabel?, \
         label?, labels?, color?, xlim?, ylim?, xscale?, yscale?, aspect?, grid?, size?, file?)",
        |call| show(call, || scatter(call))
    ),
    /// Draws a histogram, in the terminal or to a .png or .svg `file`.
    /// `bins` is a count, 10 by default, over `range` or the data's; or it lists the edges.
    /// `density` gives the bars an area of 1, and `log` a log scale. Other options are those of `plot`.
    /// > hist([1, 2, 2, 3, 3, 3], 3, #{ size: [24, 7] })
    ///  ┌─────────────────────┐
    /// 3┤              ▆▆▆▆▆▆ │
    /// 2┤       ▄▄▄▄▄▄▄██████ │
    /// 1┤ ▂▂▂▂▂▂█████████████ │
    /// 0┤ ███████████████████ │
    ///  └┬─────────┬─────────┬┘
    ///   1         2         3
    (
        "hist(x, bins?, range?, density?, *, log?, title?, xlabel?, ylabel?, label?, labels?, \
         color?, xlim?, ylim?, xscale?, yscale?, aspect?, grid?, size?, file?)",
        |call| show(call, || histogram(call))
    ),
    /// Draws an array as an image, in the terminal or to a .png or .svg `file`.
    /// [h, w] goes through `cmap`, from `vmin` to `vmax`; `norm` can be "log". NaN is left blank.
    /// [h, w, 3] is RGB and [h, w, 4] RGBA: floats from 0 to 1, or integers to 255.
    /// `origin` is "upper" or "lower", `extent` [left, right, bottom, top], `aspect` "equal" or "auto".
    /// > imshow(eye(8), #{ cmap: "gray", title: "Identity", file: "eye.png" });
    (
        "imshow(a, cmap?, *, vmin?, vmax?, norm?, origin?, extent?, title?, xlabel?, ylabel?, \
         aspect?, size?, file?)",
        |call| show(call, || image(call))
    ),
];

/// Makes a figure, and sends it to its file or prints it. A bad file is refused before any work.
fn show(call: &Call, figure: impl FnOnce() -> Result<Figure>) -> Result<Output> {
    let size = call.optional("size", |value| several(value, convert::size))?;
    let stop = call.host.workspace.journal.stop_flag();
    let Some(file) = call.optional("file", text)? else {
        let terminal = *call.host.terminal.lock();
        return call.print(plot::text(&figure()?, terminal, size, stop)?);
    };
    let saved = call.host.files.open(Path::new(&file), |path| {
        let format = Format::of(path)?;
        let bytes = plot::encode(&figure()?, format, size, stop)?;
        stack::outside(|| io::write(path, &bytes, stop))
    });
    Output::plain(saved?)
}

fn scatter(call: &Call) -> Result<Figure> {
    let mut options = with_colour_map(call, chart_options(call)?)?;
    let values = match call.value("c") {
        absent if is_absent(absent) => None,
        name if name.is_string() => {
            options.colours = vec![call.get("c", parsed)?];
            None
        }
        _ => Some(along_one_axis(call.array("c")?.clone())?),
    };
    let up_to = |most: f64| {
        move |value: &Dynamic| match float(value)? {
            number if number > 0.0 && number <= most => Ok(number),
            number => fail!(Argument, "must be above 0 and at most {most}, not {number:?}"),
        }
    };
    let area = call.optional("s", up_to(LARGEST_MARKER))?;
    let opacity = call.optional("alpha", up_to(1.0))?.unwrap_or(1.0) as f32;
    if is_absent(call.value("y")) {
        return Err(expected("an array as `y`", call.value("y")));
    }
    Figure::points(curves(call)?, MarkerOptions { values, area, opacity }, options)
}

fn histogram(call: &Call) -> Result<Figure> {
    let mut options = chart_options(call)?;
    if call.flag("log")? {
        options.axes[1].scale = Scale::Log;
    }
    let range = call.optional("range", |value| several(value, float))?;
    let bins = match call.value("bins") {
        edges if has_axes(edges) => Bins::Edges(self::edges(&*call.array("bins")?)?),
        _ => Bins::Even { count: call.optional("bins", convert::size)?.unwrap_or(10), range },
    };
    let binning = Binning { bins, is_density: call.flag("density")? };
    Figure::histogram(&series(call, "x")?, &binning, options)
}

fn edges(bins: &Array) -> Result<Vec<f64>> {
    if bins.ndim() != 1 || bins.size() > MOST_BINS + 1 {
        fail!(
            Shape,
            "`bins` must list the edges of up to {MOST_BINS} bins, but is {:?}",
            bins.shape()
        );
    }
    Ok(bins.download()?.scalars().map(|edge| edge.as_f64()).collect())
}

fn image(call: &Call) -> Result<Figure> {
    let origins = [("upper", Origin::Upper), ("lower", Origin::Lower)];
    let origin = call.optional("origin", |value| choice(value, origins))?.unwrap_or(Origin::Upper);
    let extent = call.optional("extent", |value| several(value, float))?;
    let options = with_colour_map(call, options(call)?)?;
    Figure::image(&*call.array("a")?, Placement { origin, extent }, options)
}

/// The options that every figure has.
fn options(call: &Call) -> Result<Options> {
    let label = |name| call.optional(name, label).map(Option::unwrap_or_default);
    let aspects = [("auto", Aspect::Auto), ("equal", Aspect::Equal)];
    Ok(Options {
        title: label("title")?,
        axis_labels: [label("xlabel")?, label("ylabel")?],
        aspect: call.optional("aspect", |value| choice(value, aspects))?,
        ..Options::default()
    })
}

/// Those of all figures that have series.
fn chart_options(call: &Call) -> Result<Options> {
    let limit = |value: &Dynamic| (!is_absent(value)).then(|| float(value)).transpose();
    let axis = |limits, name| -> Result<AxisOptions> {
        let limits = call.optional(limits, |value| several(value, limit))?.unwrap_or_default();
        Ok(AxisOptions { scale: call.optional(name, scale)?.unwrap_or_default(), limits })
    };
    let labels = |name| call.optional(name, |value| one_or_more(value, label));
    Ok(Options {
        axes: [axis("xlim", "xscale")?, axis("ylim", "yscale")?],
        has_grid: call.flag("grid")?,
        labels: match (labels("label")?, labels("labels")?) {
            (Some(_), Some(_)) => fail!(Argument, "give `label` or `labels`, not both"),
            (one, other) => one.or(other).unwrap_or_default(),
        },
        colours: call.optional("color", |value| one_or_more(value, parsed))?.unwrap_or_default(),
        ..options(call)?
    })
}

fn with_colour_map(call: &Call, options: Options) -> Result<Options> {
    let limits = [call.optional("vmin", float)?, call.optional("vmax", float)?];
    let colour_axis =
        AxisOptions { scale: call.optional("norm", scale)?.unwrap_or_default(), limits };
    Ok(Options { map: call.optional("cmap", parsed)?, colour_axis, ..options })
}

/// Pairs the series of `x` with those of `y`. A single one goes with each of the other's.
fn curves(call: &Call) -> Result<Vec<Curve>> {
    let xs = series(call, "x")?;
    if is_absent(call.value("y")) {
        return xs.into_iter().map(|y| Curve::new(None, y)).collect();
    }
    let ys = series(call, "y")?;
    let count = match (xs.len(), ys.len()) {
        (1, count) | (count, 1) => count,
        (left, right) if left == right => left,
        (left, right) => fail!(Shape, "`x` has {left} series, but `y` has {right}"),
    };
    let pairs = xs.iter().cycle().zip(ys.iter().cycle()).take(count);
    pairs.map(|(x, y)| Curve::new(Some(x.clone()), y.clone())).collect()
}

/// The 1-d arrays in an argument: itself, its columns, or the arrays or lists that it lists.
fn series(call: &Call, name: &str) -> Result<Vec<Array>> {
    let check = |count: usize, advice: &str| match count {
        ..=MOST_SERIES => Ok(()),
        _ => fail!(Shape, "`{name}` has {count} series, but the limit is {MOST_SERIES}{advice}"),
    };
    if let Ok(list) = call.value(name).as_array_ref()
        && list.first().is_some_and(has_axes)
    {
        check(list.len(), "")?;
        let array = |item| call.get(name, |_| convert::array(item, None, &call.runtime()));
        return list.iter().map(|item| along_one_axis(array(item)?)).collect();
    }
    let array = call.array(name)?;
    let &[_, columns] = array.shape() else { return Ok(vec![along_one_axis(array.clone())?]) };
    check(columns, ": each column is one, so try .T or .reshape(-1)")?;
    (0..columns as i64).map(|column| array.index(&[Selector::ALL, Selector::At(column)])).collect()
}

fn along_one_axis(array: Array) -> Result<Array> {
    match array.shape() {
        [] => array.reshape(&[1]),
        [_] => Ok(array),
        shape => fail!(Shape, "a series has one axis, not the shape {shape:?}: try .reshape(-1)"),
    }
}

fn has_axes(value: &Dynamic) -> bool {
    value.is_array() || value.read_lock::<Array>().is_some_and(|array| array.ndim() > 0)
}

fn float(value: &Dynamic) -> Result<f64> {
    convert::number(value).map(|number| number.as_f64())
}

fn label(value: &Dynamic) -> Result<Label> {
    text(value).map(|text| text.as_str().into())
}

fn scale(value: &Dynamic) -> Result<Scale> {
    choice(value, [("linear", Scale::Linear), ("log", Scale::Log)])
}

fn parsed<T: std::str::FromStr<Err = crate::Error>>(value: &Dynamic) -> Result<T> {
    text(value)?.parse()
}

fn choice<T>(value: &Dynamic, [first, second]: [(&str, T); 2]) -> Result<T> {
    match text(value)? {
        word if word == first.0 => Ok(first.1),
        word if word == second.0 => Ok(second.1),
        word => fail!(Argument, "expected {:?} or {:?}, not {word:?}", first.0, second.0),
    }
}

/// A list of just so many.
fn several<T, const N: usize>(
    value: &Dynamic,
    convert: impl Fn(&Dynamic) -> Result<T>,
) -> Result<[T; N]> {
    let list =
        value.as_array_ref().map_err(|_| expected(&format!("a list of {N} numbers"), value))?;
    let items = list.iter().map(convert).collect::<Result<Vec<_>>>()?;
    items.try_into().or_else(|_| fail!(Argument, "expected {N} numbers, not {}", list.len()))
}
