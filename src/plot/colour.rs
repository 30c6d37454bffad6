//! Colours by name, and colour maps.

use std::str::FromStr;

use colorous::Gradient;

use crate::error::{Error, Result, fail};

/// Red, green, blue and opacity. The first three are not multiplied by the last.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Colour(pub [u8; 4]);

impl Colour {
    pub const CLEAR: Colour = Colour([0; 4]);
    pub const WHITE: Colour = Colour([255; 4]);

    pub const fn grey(level: u8) -> Colour {
        Colour([level, level, level, 255])
    }

    /// Matplotlib's colour for the series with this number.
    pub fn of_series(number: usize) -> Colour {
        colorous::CATEGORY10[number % colorous::CATEGORY10.len()].into()
    }

    pub fn opacity(self) -> u8 {
        self.0[3]
    }

    /// With a share of its opacity.
    pub fn faded(mut self, share: f32) -> Colour {
        self.0[3] = (f32::from(self.0[3]) * share).round() as u8;
        self
    }

    /// With a share of its brightness.
    pub fn dimmed(mut self, share: f32) -> Colour {
        self.0[..3].iter_mut().for_each(|part| *part = (f32::from(*part) * share).round() as u8);
        self
    }

    /// What is seen where this lies on another.
    pub fn over(self, below: Colour) -> Colour {
        let ours = f32::from(self.opacity());
        let theirs = f32::from(below.opacity()) * (1.0 - ours / 255.0);
        let mixed = |at: usize| {
            (f32::from(self.0[at]) * ours + f32::from(below.0[at]) * theirs) / (ours + theirs)
        };
        Colour([mixed(0), mixed(1), mixed(2), ours + theirs].map(|part| (part + 0.5) as u8))
    }

    /// From 0 to 1.
    pub fn brightness(self) -> f32 {
        let weighted = self.0.into_iter().zip([0.299, 0.587, 0.114]);
        weighted.map(|(part, weight)| f32::from(part) * weight).sum::<f32>() / 255.0
    }
}

impl From<colorous::Color> for Colour {
    fn from(colorous::Color { r, g, b }: colorous::Color) -> Colour {
        Colour([r, g, b, 255])
    }
}

impl FromStr for Colour {
    type Err = Error;

    /// CSS's names and numbers, and Matplotlib's letters and `C0` to `C9`.
    fn from_str(name: &str) -> Result<Colour> {
        let full = match name.as_bytes() {
            [b'C', digit @ b'0'..=b'9'] => return Ok(Colour::of_series((digit - b'0').into())),
            b"b" => "blue",
            b"g" => "green",
            b"r" => "red",
            b"c" => "#00bfbf",
            b"m" => "#bf00bf",
            b"y" => "#bfbf00",
            b"k" => "black",
            b"w" => "white",
            _ => name,
        };
        match csscolorparser::parse(full) {
            Ok(colour) => Ok(Colour(colour.to_rgba8())),
            Err(_) => fail!(Argument, "{name:?} is no colour: write \"red\", \"r\" or \"#ff0000\""),
        }
    }
}

/// By Matplotlib's names. With no gradient, a map goes evenly from black to white.
const MAPS: [(&str, Option<Gradient>); 19] = [
    ("viridis", Some(colorous::VIRIDIS)),
    ("plasma", Some(colorous::PLASMA)),
    ("inferno", Some(colorous::INFERNO)),
    ("magma", Some(colorous::MAGMA)),
    ("cividis", Some(colorous::CIVIDIS)),
    ("turbo", Some(colorous::TURBO)),
    ("cubehelix", Some(colorous::CUBEHELIX)),
    ("gray", None),
    ("grey", None),
    ("Greys", Some(colorous::GREYS)),
    ("Blues", Some(colorous::BLUES)),
    ("Greens", Some(colorous::GREENS)),
    ("Oranges", Some(colorous::ORANGES)),
    ("Purples", Some(colorous::PURPLES)),
    ("Reds", Some(colorous::REDS)),
    ("RdBu", Some(colorous::RED_BLUE)),
    ("RdYlBu", Some(colorous::RED_YELLOW_BLUE)),
    ("BrBG", Some(colorous::BROWN_GREEN)),
    ("Spectral", Some(colorous::SPECTRAL)),
];

#[derive(Clone, Copy)]
pub struct ColourMap {
    gradient: Option<Gradient>,
    is_reversed: bool,
}

impl ColourMap {
    pub const VIRIDIS: ColourMap = ColourMap { gradient: MAPS[0].1, is_reversed: false };
    pub const GREY: ColourMap = ColourMap { gradient: None, is_reversed: false };

    /// The colour of each of 256 levels.
    pub fn levels(self) -> [Colour; 256] {
        std::array::from_fn(|level| self.at(level as f64 / 255.0))
    }

    /// The colour at a share of the way along it.
    pub fn at(self, share: f64) -> Colour {
        let share = if self.is_reversed { 1.0 - share } else { share };
        match self.gradient {
            Some(gradient) => gradient.eval_continuous(share).into(),
            None => Colour::grey((255.0 * share).round() as u8),
        }
    }
}

impl FromStr for ColourMap {
    type Err = Error;

    fn from_str(name: &str) -> Result<ColourMap> {
        let forward = name.strip_suffix("_r").unwrap_or(name);
        match MAPS.iter().find(|(known, _)| known.eq_ignore_ascii_case(forward)) {
            Some(&(_, gradient)) => Ok(ColourMap { gradient, is_reversed: forward != name }),
            None => {
                let known = MAPS.map(|(name, _)| name).join(", ");
                fail!(Argument, "{name:?} is no colour map; they are {known}, and each with _r")
            }
        }
    }
}
