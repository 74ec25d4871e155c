"""Levels are put in their natural order, and only if they have one."""

import io
import random

import pandas as pd
import pytest

from logreg.reading.reader import read_table
from logreg.reading.scales import Scale, find_scale
from logreg.settings import ReadSettings

SCALES = [
    "Very low|Low|Medium|High|Very high",
    "low risk|moderate risk|high risk",
    "Low income|Lower middle income|Upper middle income|High income",
    "Strongly disagree|Disagree|Somewhat disagree|Neither agree nor disagree|Somewhat agree|Agree"
    "|Strongly agree",
    "Disagree strongly|Disagree a little|Neutral|Agree a little|Agree strongly",
    "Never|Very rarely|Rarely|Sometimes|Often|Very often|Always",
    "Very poor|Poor|Fair|Good|Very good|Excellent",
    "None|Mild|Moderate|Severe|Very severe",
    "None|Some|Marked",
    "No pain|Mild|Moderate|Severe",
    "Not painful at all|Mild|Moderate|Severe",
    "Not worried at all|Slightly worried|Very worried",
    "Never|Less than once a month|Monthly|Weekly|Daily",
    "Not at all|Several days|More than half the days|Nearly every day",
    "No schooling|Primary|High school|Bachelor's degree|Master|PhD",
    "very_dissatisfied|dissatisfied|neutral|satisfied|very_satisfied",
    "Not at all worried|Not very worried|Somewhat worried|Very worried|Extremely worried",
    "Not too happy|Pretty happy|Very happy",
    "Very unhappy|Unhappy|Happy|Very happy",
    "Not at all|Slightly|Moderately|Very|Extremely",
    "unlikely|somewhat likely|very likely",
    "1 - Poor|2 - Fair|3 - Good",
    "1. Excellent|2. Good|3. Poor",
    "1 Very dissatisfied|2|3|4|5 Very satisfied",
    "<25|25-29|30-35|>35",
    "Under 18|18 to 64|65 and over",
    "Less than $5,000|$5,000 - $19,999|$20,000 or more",
    "None|1|2|3+",
    "Less than 1 year|1-2 years|3 years or more",
    "Less than $25k|$25k-$50k|$51k or more",
    "Menos de 18 años|18 a 64 años|65 años o más",
    "25岁以下|25-34岁|35岁以上",
    "(-inf,-1]|(-1,2.5]|(2.5,inf]",
    "Muy en desacuerdo|En desacuerdo|Ni de acuerdo ni en desacuerdo|De acuerdo|Muy de acuerdo",
    "Discordo totalmente|Discordo|Não concordo nem discordo|Concordo|Concordo totalmente",
    "stimme gar nicht zu|stimme eher nicht zu|teils/teils|stimme eher zu|stimme voll und ganz zu",
    "sehr niedrig|niedrig|mittel|hoch",
    "Pas du tout d'accord|Plutôt pas d'accord|Plutôt d'accord|Tout à fait d'accord",
    "非常不满意|不满意|一般|比较满意|非常满意",
    "非常に不満|やや不満|どちらともいえない|やや満足|満足",
    "매우 불만족|불만족|보통|만족|매우 만족",
    "никогда|редко|иногда|часто|всегда",
]


@pytest.mark.parametrize("scale", SCALES)
def test_a_scale_is_put_in_order(scale):
    levels = scale.split("|")
    shuffled = random.Random(0).sample(levels, len(levels))
    assert find_scale(shuffled) == Scale(tuple(levels))


@pytest.mark.parametrize(
    "levels",
    [
        "Lyon|Oslo|Rome",
        "1 - Lyon|2 - Oslo|3 - Rome",
        "1 - High|2 - Low|3 - Medium",
        "High school|Never married|Low tide",
        "employed|unemployed|retired",
        "good|high|large",
        "low|high|red|green",
        "1-0|0-1|2-2",
        "1|2|3",
        "Less than 1 month|3-6 months|1-2 years",
        "Never|2-3 times a month|1 time a week|4+ times a week",
        "$500-$900|$1k-$5k",
        "Type 1|Type 2|Type 3",
        "Med|Medium|High",
    ],
)
def test_other_levels_have_no_order(levels):
    assert find_scale(levels.split("|")) is None


@pytest.mark.parametrize("stray", ["Don't know", "Other", "It depends", "No data", "No response"])
def test_a_level_that_is_off_the_scale_is_not_ranked(stray):
    assert find_scale(["High", stray, "Low", "Medium"]) == Scale(
        ("Low", "Medium", "High"), (stray,)
    )


def test_a_numbered_refusal_is_not_the_top_of_its_scale():
    scale = find_scale(["1 - Poor", "2 - Good", "9 - Refused"])
    assert scale == Scale(("1 - Poor", "2 - Good"), ("9 - Refused",))


def test_an_ordered_parquet_category_keeps_its_order():
    medals = ["gold", "bronze", "silver", None] * 5
    order = ["tin", "bronze", "silver", "gold"]
    frame = pd.DataFrame(
        {
            "ordered": pd.Categorical(medals, order, ordered=True),
            "unordered": pd.Categorical(medals, order),
        }
    )
    stream = io.BytesIO(frame.to_parquet(row_group_size=2))
    ordered, unordered = read_table(stream, ReadSettings()).columns
    assert (ordered.levels, ordered.is_declared_ordinal) == (("bronze", "silver", "gold"), True)
    assert (unordered.levels, unordered.is_declared_ordinal) == (
        ("bronze", "gold", "silver"),
        False,
    )
