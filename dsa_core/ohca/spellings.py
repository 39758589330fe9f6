"""Levels as registries spell them: plain words, CARES labels, and NEMSIS v3 codes and labels.

Each entry is `level: (label, other spellings)`. Spellings are separated by "|", and are matched
without regard to case, spacing or punctuation. Bare digits other than 0 and 1 are left out on
purpose: registries disagree on whether 2 means yes or no.
"""

Levels = dict[str, tuple[str, str]]

UNKNOWN = (
    "unk|not known|not recorded|not documented|not applicable|not reporting|unable to complete|"
    "7701001|7701003|7701005|8801023"
)
# Cells that hold nothing. "None" is not among them, since it is an answer to "first shock".
EMPTY = "|-|na|n/a|nan|null|not entered"


def yes_no(yes: str = "", no: str = "") -> Levels:
    return {"yes": ("Yes", f"y|true|1|{yes}"), "no": ("No", f"n|false|0|none|{no}")}


SEX: Levels = {
    "male": ("Male", "m|man|9906003|9919003"),
    "female": ("Female", "f|woman|9906001|9919001"),
}
OTHER_SEX = (
    "unknown (unable to determine)|female-to-male, transgender male|"
    "male-to-female, transgender female|other, neither exclusively male or female|"
    "9906005|9906007|9906009|9906011|9919005"
)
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
    "cardiac": (
        "Cardiac",
        "presumed cardiac|presumed cardiac etiology|medical|cardiac (presumed)|3002001",
    ),
    "non_cardiac": (
        "Other",
        "respiratory|asphyxia|asphyxial|respiratory/asphyxia|drowning|drowning/submersion|"
        "electrocution|exsanguination|exsanguination/hemorrhage|"
        "exsanguination-medical (non-traumatic)|"
        "3002003|3002007|3002009|3002011|3002013",
    ),
    "poisoning": ("Poisoning", "overdose|drug overdose|3002005"),
    "trauma": ("Trauma", "traumatic|injury|traumatic cause|3002015"),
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
        "unknown AED shockable rhythm|ventricular tachycardia (pulseless)|torsades de pointes|"
        "torsades de points|3011009|3011011|3011013|9901061|9901065|9901067|9901071",
    ),
    "pea": (
        "PEA",
        "pulseless electrical activity|idioventricular/PEA|bradycardia|agonal/idioventricular|"
        "3011003|3011005|9901001|9901035",
    ),
    "asystole": ("Asystole", "asys|3011001|9901003"),
    "non_shockable": (
        "Non-shockable",
        "unshockable|AED non-shockable|unknown unshockable rhythm|"
        "unknown AED non-shockable rhythm|3011007|9901063",
    ),
}
# The rest of eArrest.17. NEMSIS has a code for PEA, so these do not say that there was no pulse.
NO_ARREST_RHYTHM = "|".join(
    [
        "artifact|other|atrial fibrillation|atrial flutter|AV block-1st degree|AV block-3rd degree",
        "AV block-2nd degree-type 1|AV block-2nd degree-type 2|junctional|paced rhythm",
        "left bundle branch block|right bundle branch block|premature atrial contractions",
        "premature ventricular contractions|sinus arrhythmia|sinus bradycardia|sinus rhythm",
        "sinus tachycardia|supraventricular tachycardia|ventricular tachycardia (with pulse)",
        *(
            f"{kind} {wall} ischemia"
            for kind in ("STEMI", "non-STEMI")
            for wall in ("anterior", "inferior", "lateral", "posterior", "septal")
        ),
        *(str(code) for code in range(9901005, 9901060, 2) if code != 9901035),
        "9901030|9901058|9901069",
    ]
)
SHOCK_PLACE: Levels = {
    "prehospital": ("Before ED", "field|scene|EMS|ambulance"),
    "ed": ("In ED", "ER|emergency department|hospital"),
    "none": ("No shock", "no|not shocked"),
}
AGE_UNIT: Levels = {
    "years": ("Years", "2516009"),
    "months": ("Months", "2516007"),
    "days": ("Days", "2516001"),
    "hours": ("Hours", "2516003"),
    "minutes": ("Minutes", "2516005"),
}

# Spellings of "witnessed" that also say whether the crew was the witness.
BY_THE_CREW = "EMS|witnessed by EMS|witnessed by 911 responder"
BY_A_BYSTANDER = "bystander|witnessed by bystander|witnessed by family member|3004003|3004007"
WITNESSED = yes_no(
    f"witnessed|{BY_A_BYSTANDER}|{BY_THE_CREW}|witnessed by lay person|"
    "witnessed by healthcare provider|3004005",
    "unwitnessed|not witnessed|3004001",
)
_ANY_EMS = "any EMS arrival (includes transport EMS & medical first responders)"
EMS_WITNESSED = yes_no(
    f"yes, after EMS arrival|yes, after {_ANY_EMS}|3001005",
    f"yes, prior to EMS arrival|yes, prior to {_ANY_EMS}|3001003",
)
BYSTANDER_CPR = yes_no(
    "bystander|family member|compressions only|with ventilation|"
    "healthcare provider (non-911 responder)|9923003|3020001|3020003|3020005",
    "first responder|EMS responder|EMS|first responder (EMS)|first responder (law enforcement)|"
    "first responder (non-EMS fire)|EMS responder (transport EMS)|"
    "9923001|3020007|3020009|3020011|3020013",
)
PREHOSPITAL_CPR = yes_no(
    "attempted defibrillation|attempted ventilation|initiated chest compressions|"
    "3003001|3003003|3003005",
    "not attempted|not attempted-considered futile|not attempted-DNR orders|"
    "not attempted-signs of circulation|3003007|3003009|3003011",
)
SHOCK = yes_no("shock|shocked|yes, with defibrillation|3007005", "no shock")
# eArrest.07 speaks only of the time before the crew came, who may have shocked the patient since.
NO_BYSTANDER_SHOCK = "yes, applied without defibrillation|3007001|3007003"
ROSC = yes_no(
    "yes, at arrival at the ED|yes, prior to arrival at the ED|"
    "yes, sustained for 20 consecutive minutes|3012003|3012005|3012007",
    "3012001",
)
ED_CPR = yes_no(
    "expired in ED|ongoing resuscitation in ED|ROSC in the ED|3018001|3018005|3018009",
    "expired in the field|ROSC in the field|3018003|3018007",
)
HANDED_ON = "ongoing resuscitation by other EMS|3018011"
SURVIVED = yes_no(
    "alive|survived|discharged|discharged alive|transferred",
    "dead|died|death|expired|died in the hospital|died in ED|pronounced dead in ED",
)
_CPC_GOOD = (
    "CPC 1|CPC 2|CPC 1 good cerebral performance|CPC 2 moderate cerebral disability|3013001|3013003"
)
_CPC_POOR = (
    "CPC 3|CPC 4|CPC 5|CPC 3 severe cerebral disability|CPC 4 coma or vegetative state|"
    "3013005|3013007"
)
GOOD_OUTCOME = yes_no(
    f"good|favourable|favorable|{_CPC_GOOD}", f"poor|unfavourable|unfavorable|{_CPC_POOR}"
)
CPC: Levels = {
    "good": ("CPC 1 or 2", f"1|2|{_CPC_GOOD}"),
    "poor": ("CPC 3 to 5", f"3|4|5|{_CPC_POOR}"),
}
