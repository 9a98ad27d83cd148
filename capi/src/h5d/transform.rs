//! Data transforms: arithmetic such as `(x - 32) / 1.8`, done to each number on its way to or from memory.

use std::iter::Peekable;

use h5glass::Datatype;

use crate::prelude::*;

/// Bounds the recursion of parsing and of evaluating.
const MOST_TOKENS: usize = 1000;
/// Each operation is done to so many elements at a time.
const BATCH: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
enum Number {
    Integer(i128),
    Float(f64),
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Number(Number),
    Name,
    Sign(u8),
}

#[derive(Clone, PartialEq)]
enum Term {
    Constant(Number),
    Element,
    Operation(u8, Box<[Term; 2]>),
}

#[derive(Clone, PartialEq)]
pub(crate) struct Transform {
    pub text: String,
    term: Term,
}

impl Number {
    #[inline(always)]
    fn to_float(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    /// As in C, two integers give an integer.
    #[inline(always)]
    fn combine(self, sign: u8, right: Self) -> Result<Self> {
        if let (Self::Integer(left), Self::Integer(right)) = (self, right) {
            return Ok(Self::Integer(match sign {
                b'+' => left.wrapping_add(right),
                b'-' => left.wrapping_sub(right),
                b'*' => left.wrapping_mul(right),
                _ => quotient(left, right)
                    .ok_or_else(|| bad_value!("the transform divides an integer by zero"))?,
            }));
        }
        let (left, right) = (self.to_float(), right.to_float());
        Ok(Self::Float(match sign {
            b'+' => left + right,
            b'-' => left - right,
            b'*' => left * right,
            _ => left / right,
        }))
    }
}

/// The processor divides 64 bits much sooner than a library does 128.
#[inline(always)]
fn quotient(left: i128, right: i128) -> Option<i128> {
    let narrow = || i64::try_from(left).ok()?.checked_div(right.try_into().ok()?);
    narrow().map(i128::from).or_else(|| left.checked_div(right))
}

fn tokens(mut text: &str) -> Option<Vec<Token>> {
    let mut found = Vec::new();
    while let Some(&first) = text.trim_start().as_bytes().first() {
        text = text.trim_start();
        let is_number = first.is_ascii_digit() || first == b'.';
        let continues = |pair: &[u8]| match pair[1] {
            b'+' | b'-' => is_number && b"eE".contains(&pair[0]),
            next => {
                (is_number || first.is_ascii_alphabetic()) && (next.is_ascii_alphanumeric() || next == b'.')
            }
        };
        let word;
        (word, text) =
            text.split_at_checked(1 + text.as_bytes().windows(2).take_while(|pair| continues(pair)).count())?;
        found.push(match first {
            _ if is_number => {
                Token::Number(word.parse().map(Number::Integer).or(word.parse().map(Number::Float)).ok()?)
            }
            _ if first.is_ascii_alphabetic() => Token::Name,
            _ => Token::Sign(first),
        });
    }
    (found.len() <= MOST_TOKENS).then_some(found)
}

type Tokens = Peekable<std::vec::IntoIter<Token>>;

impl Term {
    fn sum(tokens: &mut Tokens) -> Option<Self> {
        Self::chain(tokens, b"+-", |tokens| Self::chain(tokens, b"*/", Self::factor))
    }

    fn chain(tokens: &mut Tokens, signs: &[u8], operand: fn(&mut Tokens) -> Option<Self>) -> Option<Self> {
        let mut left = operand(tokens)?;
        while let Some(Token::Sign(sign)) =
            tokens.next_if(|it| matches!(it, Token::Sign(sign) if signs.contains(sign)))
        {
            left = Self::of(sign, left, operand(tokens)?)?;
        }
        Some(left)
    }

    fn factor(tokens: &mut Tokens) -> Option<Self> {
        match tokens.next()? {
            Token::Number(number) => Some(Self::Constant(number)),
            Token::Name => Some(Self::Element),
            Token::Sign(b'(') => Self::sum(tokens).filter(|_| tokens.next() == Some(Token::Sign(b')'))),
            Token::Sign(sign @ (b'+' | b'-')) => {
                Self::of(sign, Self::Constant(Number::Integer(0)), Self::factor(tokens)?)
            }
            Token::Sign(_) => None,
        }
    }

    /// Constants are combined at once, and so are not rounded to the elements' type.
    fn of(sign: u8, left: Self, right: Self) -> Option<Self> {
        Some(match (left, right) {
            (Self::Constant(left), Self::Constant(right)) => Self::Constant(left.combine(sign, right).ok()?),
            (left, right) => Self::Operation(sign, Box::new([left, right])),
        })
    }

    /// Replaces each of `values` by the term's value for it.
    fn evaluate<T: Native>(&self, values: &mut [T]) -> Result<()> {
        match self {
            Self::Constant(number) => values.fill(T::narrow(*number)),
            Self::Element => {}
            Self::Operation(sign, operands) => match &**operands {
                [left, Self::Constant(right)] => {
                    left.evaluate(values)?;
                    match *right {
                        Number::Integer(right) => {
                            combine_all(*sign, values, |_, left| (left, Number::Integer(right)))?
                        }
                        Number::Float(right) => {
                            combine_all(*sign, values, |_, left| (left, Number::Float(right)))?
                        }
                    }
                }
                [Self::Constant(left), right] => {
                    right.evaluate(values)?;
                    match *left {
                        Number::Integer(left) => {
                            combine_all(*sign, values, |_, right| (Number::Integer(left), right))?
                        }
                        Number::Float(left) => {
                            combine_all(*sign, values, |_, right| (Number::Float(left), right))?
                        }
                    }
                }
                [left, right] => {
                    let mut rights = values.to_vec();
                    left.evaluate(values).and(right.evaluate(&mut rights))?;
                    combine_all(*sign, values, |at, left| (left, rights[at].widen()))?;
                }
            },
        }
        Ok(())
    }
}

/// Replaces each of `values` by the result for the `operands` that its place and its value give.
fn combine_all<T: Native>(
    sign: u8,
    values: &mut [T],
    operands: impl Fn(usize, Number) -> (Number, Number),
) -> Result<()> {
    // With the sign and the kinds of the operands known, the compiler vectorises each loop.
    match sign {
        b'+' => combine_by::<b'+', T>(values, operands),
        b'-' => combine_by::<b'-', T>(values, operands),
        b'*' => combine_by::<b'*', T>(values, operands),
        _ => combine_by::<b'/', T>(values, operands),
    }
}

fn combine_by<const SIGN: u8, T: Native>(
    values: &mut [T],
    operands: impl Fn(usize, Number) -> (Number, Number),
) -> Result<()> {
    for (at, value) in values.iter_mut().enumerate() {
        let (left, right) = operands(at, value.widen());
        *value = T::narrow(left.combine(SIGN, right)?);
    }
    Ok(())
}

trait Native: Copy {
    fn widen(self) -> Number;
    fn narrow(number: Number) -> Self;
}

macro_rules! natives {
    ($($ty:ty: $variant:ident),+) => {
        $(impl Native for $ty {
            #[inline(always)]
            fn widen(self) -> Number {
                Number::$variant(self.into())
            }

            #[inline(always)]
            fn narrow(number: Number) -> Self {
                match number {
                    Number::Integer(integer) => integer as Self,
                    Number::Float(float) => float as Self,
                }
            }
        })+

        impl Transform {
            /// Changes packed elements. As in libhdf5, the result of each operation is cast to their type.
            pub fn apply(&self, datatype: &Datatype, elements: &mut [u8]) -> Result<()> {
                $(if *datatype == Datatype::from_type::<$ty>()? {
                    return elements.as_chunks_mut().0.chunks_mut(BATCH).try_for_each(|batch| {
                        let mut values = Vec::from_iter(batch.iter().map(|bytes| <$ty>::from_ne_bytes(*bytes)));
                        self.term.evaluate(&mut values)?;
                        batch.iter_mut().zip(values).for_each(|(bytes, value)| *bytes = value.to_ne_bytes());
                        Ok(())
                    });
                })+
                Err(bad_type!("a transform needs native integers, floats or doubles in memory"))
            }
        }
    };
}

natives!(
    f64: Float, f32: Float, i8: Integer, i16: Integer, i32: Integer, i64: Integer,
    u8: Integer, u16: Integer, u32: Integer, u64: Integer
);

impl Transform {
    /// Any name stands for the element.
    pub fn parse(text: &str) -> Result<Self> {
        let term = tokens(text).and_then(|tokens| {
            let tokens = &mut tokens.into_iter().peekable();
            Term::sum(tokens).filter(|_| tokens.peek().is_none())
        });
        let term = term.ok_or_else(|| {
            bad_value!("{text:?} is not arithmetic of up to {MOST_TOKENS} parts that has a value")
        })?;
        Ok(Self { text: text.into(), term })
    }
}
