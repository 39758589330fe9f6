"""Levels as registries spell them: plain words, CARES labels and NEMSIS v3 codes.

Each entry is `level: (label, other spellings)`. Spellings are separated by "|", and are matched
without regard to case, spacing or punctuation. Bare digits other than 0 and 1 are left out on
purpose: registries disagree on whether 2 means yes or no.
"""

Levels = dict[str, tuple[str, str]]

UNKNOWN = "unk|not known|not recorded|not documented|not applicable|7701001|7701003"
# Cells that hold nothing. "None" is not among them, since it is an answer to "first shock".
EMPTY = "|-|na|n/a|nan|null|not entered"


def yes_no(yes: str = "", no: str = "") -> Levels:
    return {"yes": ("Yes", f"y|true|1|{yes}"), "no": ("No", f"n|false|0|none|{no}")}


SEX: Levels = {"male": ("Male", "m|man|9906003"), "female": ("Female", "f|woman|9906001")}
PLACE: Levels = {
    "public": (
        "Public",
        "public place|public building|public/commercial building|street|street/highway|workplace|"
        "industrial place|school|place of recreation|sport or recreation|transport center",
    ),
    "private": (
        "Private",
        "home|residence|home/residence|non-public|nursing home|healthcare facility|other",
    ),
}
CAUSE: Levels = {
    "cardiac": ("Cardiac", "presumed cardiac|presumed cardiac etiology|medical|3002001"),
    "non_cardiac": (
        "Other",
        "respiratory|asphyxia|asphyxial|respiratory/asphyxia|drowning|drowning/submersion|"
        "electrocution|exsanguination|exsanguination/hemorrhage|"
        "3002003|3002007|3002009|3002011|3002013",
    ),
    "poisoning": ("Poisoning", "overdose|drug overdose|3002005"),
    "trauma": ("Trauma", "traumatic|injury|3002015"),
}
ACTIVITY: Levels = {
    "daily_life": ("Daily life", "daily activity|rest|sleep|other"),
    "work": ("Work", "working"),
    "leisure": ("Leisure", "sport|sports|exercise|recreation"),
    "travel": ("Travel", "travelling|traveling|in transit"),
    "in_care": ("In care", "under treatment|treatment"),
}
RHYTHM: Levels = {
    "shockable": (
        "VF / pVT",
        "VF|VFib|v-fib|ventricular fibrillation|VT|pVT|pulseless VT|VF/VT|ventricular tachycardia|"
        "pulseless ventricular tachycardia|AED shockable|unknown shockable rhythm|"
        "3011009|3011011|3011013|9901065|9901067|9901071",
    ),
    "pea": (
        "PEA",
        "pulseless electrical activity|idioventricular/PEA|bradycardia|3011003|3011005|9901035",
    ),
    "asystole": ("Asystole", "asys|3011001|9901003"),
    "non_shockable": (
        "Non-shockable",
        "unshockable|AED non-shockable|unknown unshockable rhythm|3011007|9901063",
    ),
}
SHOCK_PLACE: Levels = {
    "prehospital": ("Before ED", "field|scene|EMS|ambulance"),
    "ed": ("In ED", "ER|emergency department|hospital"),
    "none": ("No shock", "no|not shocked"),
}
AGE_UNIT: Levels = {"years": ("Years", ""), "months": ("Months", ""), "days": ("Days", "")}

WITNESSED = yes_no(
    "witnessed|bystander|EMS|witnessed by bystander|witnessed by EMS|witnessed by 911 responder|"
    "3004003|3004005|3004007",
    "unwitnessed|not witnessed|3004001",
)
EMS_WITNESSED = yes_no("3001005", "3001003")
BYSTANDER_CPR = yes_no(
    "bystander|family member|compressions only|with ventilation|9923003|3020001|3020003|3020005",
    "first responder|EMS responder|EMS|9923001|3020007|3020009|3020011|3020013",
)
PREHOSPITAL_CPR = yes_no("3003001|3003003|3003005", "not attempted|3003007|3003009|3003011")
SHOCK = yes_no("shock|shocked|3007005", "no shock|3007001|3007003")
ROSC = yes_no("3012003|3012005|3012007", "3012001")
SURVIVED = yes_no(
    "alive|survived|discharged|discharged alive|transferred",
    "dead|died|death|expired|died in the hospital|died in ED|pronounced dead in ED",
)
GOOD_OUTCOME = yes_no(
    "good|favourable|favorable|CPC 1|CPC 2|3013001|3013003",
    "poor|unfavourable|unfavorable|CPC 3|CPC 4|CPC 5|3013005|3013007",
)
CPC: Levels = {
    "good": ("CPC 1 or 2", "1|2|CPC 1|CPC 2|3013001|3013003"),
    "poor": ("CPC 3 to 5", "3|4|5|CPC 3|CPC 4|CPC 5|3013005|3013007"),
}
