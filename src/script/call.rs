//! Binds a call's arguments, by position or by name, to a function's parameters.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use rhai::{Dynamic, Map, NativeCallContext};
use smallvec::SmallVec;

use super::convert::{self, ArrayRef, Numeric, Output};
use super::registry::Arguments;
use super::{Host, thrown};
use crate::error::{Error, Result, fail};
use crate::op::shape::MAX_AXES;
use crate::runtime::Runtime;

/// A function's parameters, written as in `sum(a, axis?, *, keepdims?)`. Those marked `?` are
/// optional, those after `*` go by name only, and a last one marked `...` also takes loose values.
/// One named `data` can be a map, so a map in its place is not taken for options.
#[derive(Clone)]
pub struct Signature {
    names: Vec<String>,
    required: usize,
    positional: usize,
    is_variadic: bool,
}

pub type Bound<'a> = SmallVec<[Cow<'a, Dynamic>; 6]>;

impl Signature {
    pub fn new(names: Vec<String>, required: usize) -> Signature {
        Signature { positional: names.len(), names, required, is_variadic: false }
    }

    pub fn parse(parameters: &str) -> Signature {
        let written = || parameters.split(", ").filter(|name| !name.is_empty());
        let named = || written().filter(|&name| name != "*");
        Signature {
            names: named().map(|name| name.trim_end_matches(['?', '.']).into()).collect(),
            required: named().filter(|name| !name.contains('?')).count(),
            positional: written().take_while(|&name| name != "*").count(),
            is_variadic: parameters.ends_with("..."),
        }
    }

    /// The parameters that a trailing map may name.
    pub fn options(&self) -> &[String] {
        &self.names[self.required..]
    }

    /// The parameters of each way to call it by position, with or without a last map.
    #[cfg(feature = "cli")]
    pub fn overloads(&self) -> impl Iterator<Item = Vec<&str>> {
        let most = self.positional + usize::from(self.positional < self.names.len());
        let names = self.names[..self.positional].iter().map(String::as_str).chain(["options"]);
        (self.required..=most).map(move |count| names.clone().take(count).collect())
    }

    /// The counts of arguments to register. Some too many and too few are included, so that those
    /// calls get a message of ours.
    pub fn counts(&self) -> std::ops::RangeInclusive<usize> {
        0..=if self.is_variadic { self.positional - 1 + MAX_AXES } else { self.positional + 2 }
    }

    /// A value for each parameter; `()` where none was given.
    pub fn bind<'a>(&self, mut arguments: Arguments<'a, '_>) -> Result<Bound<'a>> {
        let mut options = None;
        let count = arguments.len();
        let may_be_options = || {
            (count > 1 || self.required == 0)
                && self.names.get(count - 1).is_none_or(|name| name != "data")
        };
        if arguments.last().is_some_and(|last| last.is_map()) && may_be_options() {
            options = arguments.split_off_last_mut().map(|last| last.take().cast::<Map>());
        }
        let mut values = Bound::new();
        for argument in arguments {
            // The first stays in place: if it is a temporary in a chain, Rhai may yet write it back.
            values.push(match values.len() {
                0 if argument.is_shared() => Cow::Owned(argument.flatten_clone()),
                0 => Cow::Borrowed(&**argument),
                _ => Cow::Owned(argument.take()),
            });
        }
        if values.len() > self.positional {
            if !self.is_variadic {
                return Err(self.too_many(values.len()));
            }
            let loose = values.drain(self.positional - 1..).map(Cow::into_owned).collect();
            values.push(Cow::Owned(Dynamic::from_array(loose)));
        }

        let given = values.len();
        let mut is_given = (1_u32 << given) - 1;
        (given..self.names.len()).for_each(|_| values.push(Cow::Owned(Dynamic::UNIT)));
        for (name, value) in options.into_iter().flatten() {
            let Some(at) = self.names.iter().position(|known| *known == name) else {
                fail!(Argument, "unknown option `{name}`; {}", list_options(self.options()));
            };
            if at < given {
                fail!(Argument, "`{name}` is given twice");
            }
            values[at] = Cow::Owned(value.flatten());
            is_given |= 1 << at;
        }
        match is_given.trailing_ones() as usize {
            missing if missing < self.required => {
                fail!(Argument, "the argument `{}` is missing", self.names[missing])
            }
            _ => Ok(values),
        }
    }

    fn too_many(&self, count: usize) -> Error {
        let (most, names) = (self.positional, self.names[..self.positional].join(", "));
        let message =
            format!("takes at most {most} by position ({names}), but got {count} arguments");
        Error::Argument(match most < self.names.len() {
            true => format!("{message}; in a trailing map, {}", list_options(&self.names[most..])),
            false => message,
        })
    }
}

fn list_options(names: &[String]) -> String {
    match names {
        [] => "there are no options".into(),
        _ => format!("the options are {}", names.join(", ")),
    }
}

impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, name) in self.names.iter().enumerate() {
            let comma = if at > 0 { ", " } else { "" };
            let star = if at == self.positional { "*, " } else { "" };
            write!(f, "{comma}{star}{name}{}", if at < self.required { "" } else { "?" })?;
        }
        f.write_str(if self.is_variadic { "..." } else { "" })
    }
}

/// A native function's arguments, by the names of its parameters.
pub struct Call<'a> {
    pub host: &'a Host,
    pub context: &'a NativeCallContext<'a>,
    pub signature: &'a Signature,
    pub values: Bound<'a>,
}

impl Call<'_> {
    pub fn value(&self, name: &str) -> &Dynamic {
        let at = self.signature.names.iter().position(|known| known == name);
        &self.values[at.expect("a function asks only for its own parameters")]
    }

    /// Converts an argument, and names it in any error.
    pub fn get<'a, T>(
        &'a self,
        name: &str,
        convert: impl FnOnce(&'a Dynamic) -> Result<T>,
    ) -> Result<T> {
        convert(self.value(name)).map_err(|error| match error {
            Error::Argument(message) => Error::Argument(format!("`{name}`: {message}")),
            other => other,
        })
    }

    pub fn optional<T>(
        &self,
        name: &str,
        convert: impl FnOnce(&Dynamic) -> Result<T>,
    ) -> Result<Option<T>> {
        (!convert::is_absent(self.value(name))).then(|| self.get(name, convert)).transpose()
    }

    /// An optional `bool` that defaults to false.
    pub fn flag(&self, name: &str) -> Result<bool> {
        Ok(self.optional(name, convert::flag)?.unwrap_or(false))
    }

    /// Sends text where the script's `print` goes.
    pub fn print(&self, text: String) -> Result<Output> {
        let printed = self.context.call_native_fn::<()>("print", (text,));
        Output::plain(printed.or_else(|error| fail!(Argument, "{}", thrown::message(&error)))?)
    }

    pub fn runtime(&self) -> Arc<Runtime> {
        self.host.place(self.values.iter().map(AsRef::as_ref))
    }

    pub fn array(&self, name: &str) -> Result<ArrayRef<'_>> {
        self.get(name, |value| ArrayRef::new(value, || self.runtime()))
    }

    pub fn numeric(&self, name: &str) -> Result<Numeric<'_>> {
        self.get(name, |value| Numeric::new(value, || self.runtime()))
    }
}
