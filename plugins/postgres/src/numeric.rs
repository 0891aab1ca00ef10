//! PostgreSQL's binary `numeric`: a count, a weight, a sign and a scale, then digits in base 10,000.

const BASE: u64 = 10_000;
/// Of 128 bits, with up to three decimal places of padding.
const MAX_DIGITS: usize = 11;
const POSITIVE: u16 = 0;
const NEGATIVE: u16 = 0x4000;

/// The number in units of `10^-scale`. `None` for NaN, infinity, and what does not fit exactly.
pub(crate) fn decode(bytes: &[u8], scale: i8) -> Option<i128> {
    let (words, _) = bytes.as_chunks::<2>();
    let ([_, weight, sign, _], digits) = words.split_first_chunk()?;
    // The power of ten of a digit, in units of the result.
    let mut exponent = i32::from(i16::from_be_bytes(*weight)) * 4 + i32::from(scale);
    let mut units: u128 = 0;
    for digit in digits.iter().map(|digit| u128::from(u16::from_be_bytes(*digit))) {
        let power = 10u128.checked_pow(exponent.unsigned_abs());
        units = units.checked_add(match exponent {
            _ if digit == 0 => 0,
            0.. => digit.checked_mul(power?)?,
            _ => {
                let power = u32::try_from(power?).ok()?;
                (digit as u32).is_multiple_of(power).then_some(u128::from(digit as u32 / power))?
            }
        })?;
        exponent -= 4;
    }
    let units = i128::try_from(units).ok()?;
    match u16::from_be_bytes(*sign) {
        POSITIVE => Some(units),
        NEGATIVE => Some(-units),
        _ => None,
    }
}

pub(crate) fn encode(units: i128, scale: u8, out: &mut Vec<u8>) {
    // Least significant first. The first digit is padded, so that the point falls between two.
    let padding = 10u64.pow(u32::from(scale.next_multiple_of(4) - scale));
    let mut digits = [0; MAX_DIGITS];
    let (mut rest, last) = divide(units.unsigned_abs(), BASE / padding);
    digits[0] = last * padding as u16;
    let mut count = 1;
    while rest > 0 {
        (rest, digits[count]) = divide(rest, BASE);
        count += 1;
    }
    let weight = count as i16 - 1 - i16::from(scale.div_ceil(4));
    let sign = if units < 0 { NEGATIVE } else { POSITIVE };
    for word in
        [count as u16, weight as u16, sign, scale.into()].iter().chain(digits[..count].iter().rev())
    {
        out.extend(word.to_be_bytes());
    }
}

/// The quotient and the remainder. Most numbers fit in 64 bits, which divide several times as fast.
fn divide(number: u128, by: u64) -> (u128, u16) {
    match u64::try_from(number) {
        Ok(small) => ((small / by).into(), (small % by) as u16),
        Err(_) => (number / u128::from(by), (number % u128::from(by)) as u16),
    }
}
