import random
from fractions import Fraction
from itertools import combinations, product

import pytest
from num2words import num2words

from noisyfs import project, tokenise
from noisyfs.language import ENGLISH
from noisyfs.language.values import same_value
from noisyfs.language.wording import reworded
from noisyfs.projection.differences import kind_of

SAME = """
    -18 degrees | minus 18 degrees | negative eighteen degrees | -18° | 18 degrees below zero
    0.5 | .5 | point five | zero point five | 0.50 | 1/2 | a half | ½
    1.5 | one and a half | 1 1/2 | 1½ | 1-1/2
    1/3 | 1-3rd | a third | one third
    5/4 | five fourths
    US$20 | $20 | twenty US dollars
    9 at night | 9 pm
    3/4 cup | three quarters of a cup | three fourths cup | .75 cups
    555-0142 | five five five zero one four two | 5550142 | 555 0142 | triple five oh one four two
    +44 20 7946 0958 | plus four four two zero seven nine four six oh nine five eight
    (212) 555-0100 | 212-555-0100 | 212.555.0100 | two one two five five five oh one hundred
    1-800-555-0199 | one eight hundred five five five zero one nine nine
    4711 | 4-7-1-1 | 4, 7, 1, 1 | 47 11 | four seven one one | forty seven eleven
    007 | double oh seven | zero zero seven
    6:45 am | 6.45 AM | 645 a.m. | quarter to seven am | six forty five in the morning | 06:45
    18:30 | 6:30 pm | eighteen thirty | half past six in the evening
    7:00 | seven o'clock | 7 o'clock
    19:00 | 7 pm | 7:00 p.m. | nineteen hundred hours | 1900 hours
    noon | 12 pm | midday | 12 noon
    $4.20 | four dollars and twenty cents | 4.20 dollars | four dollars twenty | USD 4.20
    $4.20 | four twenty
    $0.99 | 99 cents | 99¢ | ninety-nine cents
    $1.5 million | $1,500,000 | $1.5M | one and a half million dollars
    -$42 | minus forty two dollars | $-42
    $20 | twenty bucks | 20$ | $20.00 | $20 dollars
    £1.50 | one pound fifty | a pound fifty | one pound and fifty pence
    $10-$25 | ten to twenty five dollars | $10 to $25 | $10-25
    40% | forty percent | 40 per cent
    5mg | five milligrams | 5 MG
    2 l | two litres | 2 liters
    72°F | seventy two degrees Fahrenheit | 72 degrees F | 72℉
    50 km/h | fifty kilometres per hour | 50 kph
    5'11" | five foot eleven | 5 ft 11 in | five feet eleven inches
    an hour and a half | 1.5 hours | one and a half hours
    one hour and twenty minutes | 1 hr 20 min
    2-3 | two to three | 2 – 3
    24/7 | twenty four seven
    1,500 | fifteen hundred | one thousand five hundred | 1.5k
    105 | a hundred and five | one hundred five | one oh five
    between 100 and 200 | between one hundred and two hundred
    1984 | nineteen eighty four | nineteen hundred and eighty four
    the 1980s | the nineteen eighties | the 1980's
    May 21st | May 21 | the twenty first of May | 21 May | 5/21
    2024-05-21 | 5/21/2024 | May twenty first, twenty twenty four | 21 May 2024
    42nd | forty second
    30 second | thirty second
    World War II | world war two | World War 2
    Henry VIII | Henry the eighth
    C++ | C plus plus
    C# | C sharp
    A- | A minus | a negative
    101.5 FM | one oh one point five FM | a hundred and one point five FM
    2x speed | two times speed
    2x4 | two by four | 2 x 4
    UA123 | UA 123 | u a one two three
    192.168.1.1 | one nine two dot one six eight dot one dot one
    Dr. Lee | doctor Lee
    grey | gray
"""
# Within a line, no two are the same.
DIFFERENT = """
    -18 | 18 | +18 | 1.8 | .18 | 1/8 | 1-8 | 18% | $18 | 18° | 018 | 18+
    .5 | 5 | .05 | 50 | -.5
    2.50 | 250 | 25 | 2.05 | 2/50 | 2-50
    1/2 | 12 | 1.2 | 1-2 | 2/1 | 1 2 | 2/4 | 1,2
    2-3 | 23 | 2/3 | 2.3 | 3-2 | 2 3 | 2+3
    10-20 | 1020 | 10:20
    9-10 pm | 9:10 pm
    A+ | A- | A | A#
    C++ | C# | C | C+
    18:30 | 6:30 | 6:30 am | 1830 | 18:03
    18:30 | six thirty | half past eight
    19:00 | 1900 | 19 | 7:00
    noon | midnight
    $4.20 | £4.20 | 4.20 | $420 | $4.02 | €4.20 | 4.20%
    $20 | twenty | twenty cents | twenty euros | $20k
    £20 | 20 lbs
    5 mg | 5 g | 5 ml | 5 mcg | 5
    72°F | 72°C | 72° | 72
    12" | 12' | 12
    3/4/2024 | 4/3/2024 | 3/4/2023
    1-12-2024 | 11-2-2024
    555-0142 | 555-0124 | 555-142 | +555-0142
    007 | 7 | 07
    fifteen | fifty | 1 5 | fifteenth
    twenty one | 201 | 20 1
    six thirty | 6.3
    one hundred five | 1005 | 100 5
    two | to | too
    size XL | size 40
    1e3 | 13 | 1.3
"""


def same(one, other):
    found = same_value(tokenise(one), tokenise(other))
    assert found == same_value(tokenise(other), tokenise(one))
    return found


def pairs_in(line):
    return list(combinations(line.strip().split(" | "), 2))


@pytest.mark.parametrize("line", SAME.strip().splitlines())
def test_forms_of_one_value_are_the_same(line):
    assert [pair for pair in pairs_in(line) if not same(*pair)] == []


@pytest.mark.parametrize("line", DIFFERENT.strip().splitlines())
def test_different_values_differ(line):
    assert [pair for pair in pairs_in(line) if same(*pair)] == []
    assert {kind_of(*map(tokenise, pair), ENGLISH) for pair in pairs_in(line)} == {"misheard"}


def say(digits, zero="zero"):
    return " ".join(num2words(int(digit)) for digit in digits).replace("zero", zero)


def whole_forms(number):
    words = num2words(number)
    return [str(number), f"{number:,}", words, words.replace(" and ", " ")]


def signed(draw):
    number = draw.choice([-1, 1]) * draw.randint(1, 10 ** draw.randint(1, 7))
    signs = ["-", "minus ", "negative "] if number < 0 else [""]
    forms = [sign + form for sign in signs for form in whole_forms(abs(number))]
    return number, [form for form in forms if not form[1:2].isalpha() or form[0] != "-"]


def decimal(draw):
    whole, part = draw.choice([0, draw.randint(0, 300)]), str(draw.randint(1, 999)).zfill(2)
    part, sign = part.rstrip("0"), draw.choice(["", "", "-"])
    forms = [f"{whole}.{part}", f"{whole}.{part}0", f"{num2words(whole)} point {say(part)}"]
    forms += [f".{part}", f"point {say(part, 'oh')}"] * (whole == 0)
    signs = {True: "minus " * len(sign), False: sign}
    return Fraction(sign + forms[0]), [signs[form[0].isalpha()] + form for form in forms]


def fraction(draw):
    bottom = draw.choice([2, 3, 4, 5, 8, 16])
    value, whole = Fraction(draw.randint(1, bottom - 1), bottom), draw.randint(0, 9)
    top, bottom = value.as_integer_ratio()
    part = {2: "half", 4: "quarter"}.get(bottom, num2words(bottom, to="ordinal"))
    words = f"{num2words(top)} {part}{'s' * (top > 1)}"
    if not whole:
        return value, [f"{top}/{bottom}", words]
    return whole + value, [f"{whole} {top}/{bottom}", f"{num2words(whole)} and {words}"]


def time(draw):
    hour, minute = draw.randrange(24), draw.choice([0, 15, 30, 45, draw.randrange(60)])
    dial, half = hour % 12 or 12, "am" if hour < 12 else "pm"
    minutes = f"oh {num2words(minute)}" if 0 < minute < 10 else num2words(minute) * bool(minute)
    clocks = [f"{dial}:{minute:02}", f"{dial}.{minute:02}", f"{num2words(dial)} {minutes}"]
    if 0 < minute <= 30:
        clocks.append(f"{ {15: 'quarter', 30: 'half'}.get(minute, num2words(minute)) } past {dial}")
    if minute > 30:
        clocks.append(f"{num2words(60 - minute)} minutes to {num2words(dial % 12 + 1)}")
    forms = [f"{clock} {suffix}" for clock in clocks for suffix in (half, f"{half[0]}.m.")]
    return (hour, minute), forms + [f"{hour:02}:{minute:02}"] * (hour not in (10, 11, 12))


def money(draw):
    sign, unit, part = draw.choice([("$", "dollars", "cents"), ("£", "pounds", "pence")])
    whole, cents = draw.randint(1, 10 ** draw.randint(1, 4)), draw.choice([0, draw.randrange(100)])
    forms = [f"{sign}{whole:,}.{cents:02}", f"{whole}.{cents:02} {unit}"]
    change = f" and {num2words(cents)} {part}" * bool(cents)
    forms += [f"{amount} {unit}{change}" for amount in whole_forms(whole)]
    return (sign, whole, cents), forms + [f"{sign}{whole}"] * (not cents)


def digit_string(draw):
    digits = "".join(draw.choices("00123456789", k=draw.choice([4, 5, 7, 10])))
    forms = [digits, " ".join(digits), "-".join(digits), say(digits), say(digits, "oh")]
    if len(digits) >= 7:
        forms.append("-".join(filter(None, (digits[:-7], digits[-7:-4], digits[-4:]))))
    return digits if digits[0] == "0" else int(digits), forms


KINDS = [signed, decimal, fraction, time, money, digit_string]


@pytest.mark.parametrize("kind", KINDS)
def test_every_form_of_a_generated_value_is_the_same(kind):
    draw = random.Random(kind.__name__)
    for _ in range(60):
        _, forms = kind(draw)
        assert [pair for pair in combinations(set(forms), 2) if not same(*pair)] == []


def test_no_two_generated_values_are_the_same():
    draw = random.Random(0)
    values = [kind(draw) for kind in KINDS for _ in range(15)]
    for (one, forms), (other, other_forms) in combinations(values, 2):
        pair = draw.choice(forms), draw.choice(other_forms)
        assert one == other or not same(*pair), pair


def test_the_same_digits_with_other_marks_are_another_value():
    draw = random.Random(0)
    for _ in range(30):
        a, b = draw.randint(1, 9), draw.randint(11, 59)
        forms = [f"{sign}{a}{mark}{b}" for sign, mark in product(["", "-"], ["", ".", "/", "-"])]
        assert [pair for pair in combinations(forms, 2) if same(*pair)] == []


@pytest.mark.parametrize("pair", [("$4.20", "4 dollars 20"), ("5-minute", "five minute")])
def test_tokens_of_version_1_are_read_too(pair):
    assert same_value(tokenise(pair[0], 1), tokenise(pair[1], 1))


@pytest.mark.parametrize("part", ["7", "one ", "1-", "double ", "1."])
@pytest.mark.parametrize("count", [40, 700])
def test_a_huge_value_is_compared(part, count):
    assert not same(part * count, f"{part * count} 2")


def test_numbers_are_found_in_any_form():
    assert ENGLISH.numbers_in(tokenise("minus twelve or 2.50")) == ENGLISH.numbers_in(
        tokenise("-12, two point 5")
    )
    assert ENGLISH.numbers_in(["-12"]) == ("-12",)
    assert ENGLISH.same_numbers(tokenise("at six forty five"), tokenise("by 6:45 now"))
    assert not ENGLISH.same_numbers(tokenise("to -18"), tokenise("to eighteen"))
    assert (
        ENGLISH.has_quantity(["twentieth"])
        and ENGLISH.has_quantity(["b12"])
        and not ENGLISH.has_quantity(["often"])
    )


def test_numbers_are_spelt_out_in_the_order_that_they_are_said():
    assert (
        " ".join(ENGLISH.spell_out(tokenise("$12, -.5%")))
        == "twelve dollars minus point five percent"
    )


def test_sounds_are_the_same_in_bulk():
    words = ["oslo", "12", "'s", "latte", "oslo", "café", "a", "the"]
    assert ENGLISH.sounds_in_bulk(words) == [ENGLISH.sound_of([word]) for word in words]


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("World War II and Henry VIII", "World War 2 and Henry the eighth"),
        ("start IV fluids as I said, size XL", "start IV fluids as I said, size XL"),
        ("C#, C++ or an A-", "C-sharp, C-plus plus or an A-minus"),
        ("size s for wendy s kid", "size S for wendy's kid"),
        ("-18°C and .5mg", "-18 degrees celsius and 0.5 milligrams"),
        ("1 1/2 tsp for 2-3 days, 24/7", "1 and a half teaspoons for 2 to 3 days, 24 7"),
        ("call 555-0142 on 2024-05-21", "call 5 5 5, 0 1 4 2 on may twenty first, 2024"),
        ("$0.99, ¥500, $1.5M, 5*3", "99 cents, 500 yen, 1.5 million dollars, 5 times 3"),
    ],
)
def test_a_text_is_worded_as_a_person_says_it(written, said):
    assert reworded(ENGLISH.spoken(written)) == said


def test_most_texts_keep_the_wording_that_keys_their_paid_audio():
    text = "I 'd like World War II for $5 at wendy s"
    assert ENGLISH.spoken(text) == ENGLISH.speakable(text)
    assert ENGLISH.speakable("size s") == "size's"


@pytest.mark.parametrize(
    ("slot", "first", "second", "is_same"),
    [
        ("", "3.10", "3.1", False),
        ("", "Python 3.10", "python three point one", False),
        ("", "three point ten", "3.1", False),
        ("", "three point ten", "3.10", True),
        ("go", "1.20", "1.2", False),
        ("firmwareVersion", "2.50", "2.5", False),
        ("", "version 0.10", "version 0.1", False),
        ("version", "17.0", "seventeen point oh", True),
        ("amount", "3.10", "3.1", True),
        ("", "$3.10", "3.1 dollars", True),
        ("", "1.20 kg", "one point two kilos", True),
        ("", "2.50", "2.5", True),
    ],
)
def test_a_closing_zero_counts_in_a_version_and_not_in_an_amount(slot, first, second, is_same):
    one, other = tokenise(first), tokenise(second)
    assert same_value(one, other, slot=slot) == same_value(other, one, slot=slot) == is_same
    assert ENGLISH.kept_values([(slot, one)], [(slot, other)]) == [is_same]


@pytest.mark.parametrize(
    ("value", "said", "is_same"),
    [
        ("W2 0AB", "whiskey 2 0 alpha bravo", True),
        ("W2 0AB", "whiskey 2 0 delta bravo", False),
        ("ana.ruiz@example.com", "ana dot ruiz at example dot com", True),
    ],
)
def test_a_code_is_the_same_as_its_spelling(value, said, is_same):
    one, other = tokenise(value), tokenise(said)
    assert same_value(one, other) == same_value(other, one) == is_same
    heard = project(["to", *one], ["O", "B-x", *["I-x"] * (len(one) - 1)], f"To {said}")
    assert heard.tags == ["O", "B-x", *["I-x"] * (len(other) - 1)]
