"""Other words for common ones, since people seldom ask in the words that a document uses."""

from __future__ import annotations

import re

_PAIRS = """
    ability:capability access:reach accurate:precise achieve:attain acquire:buy acquisition:purchase
    additional:extra adjust:tweak affect:influence agreement:contract allow:permit alter:change
    amount:sum analysis:examination annual:yearly approach:method approximately:roughly area:region
    argument:parameter assess:evaluate assist:help associated:linked attempt:try attribute:property
    authentication:login automatically:implicitly available:offered behavior:conduct begin:start
    benefit:advantage big:large build:construct business:enterprise cancel:abort cancer:tumor
    change:modification check:verify child:kid children:kids choose:pick close:shut company:firm
    complete:finish complex:complicated component:part configuration:setup configure:customize
    connect:link contain:hold content:body correct:right cost:expense country:nation create:make
    credential:password current:present custom:own customer:client damage:harm data:information
    death:mortality debt:borrowing decline:drop decrease:reduction default:standard define:declare
    delete:remove demonstrate:show detect:spot determine:identify development:growth
    different:distinct directory:folder disable:deactivate disease:illness display:show
    download:fetch drug:medication effect:impact employee:worker enable:activate end:finish
    ensure:guarantee entire:whole error:failure estimate:forecast example:sample exception:error
    execute:run expense:cost factor:cause fail:break fast:quick feature:capability fee:charge
    find:locate fix:repair function:routine generate:produce goal:aim handle:manage
    high:elevated identify:recognize ignore:skip important:significant improve:enhance
    include:contain income:earnings increase:rise indicate:suggest induce:trigger inhibit:block
    initial:first inspect:examine instance:object issue:problem job:task keep:retain large:big
    level:degree limit:cap load:read location:place main:primary maintain:keep major:main
    manually:explicitly maximum:highest method:technique minimum:lowest modify:change
    multiple:several necessary:needed need:require new:fresh number:count obtain:get occur:happen
    operation:action option:setting outcome:result parameter:argument patient:person
    payment:remittance people:persons perform:run period:span permit:allow plan:scheme
    policy:rule prevent:stop previous:earlier price:cost primarily:mainly problem:issue
    process:procedure produce:make program:scheme promote:encourage property:attribute
    provide:supply purchase:buy raise:throw receive:get reduce:lower regulate:control
    release:launch remove:delete replace:swap request:call require:need response:reply
    result:outcome retrieve:fetch revenue:sales risk:danger role:function run:execute
    sale:revenue select:choose send:transmit server:host setting:option share:stock show:display
    significant:major similar:alike simple:easy small:little specific:particular specify:give
    start:begin stop:halt store:save study:research support:handle system:platform
    therapy:treatment total:overall treatment:therapy type:kind update:refresh upload:submit
    usage:use user:person value:amount verify:check version:release
"""
_OTHER = dict(pair.split(":") for pair in _PAIRS.split())


def reworded(text: str) -> str:
    """The text with each common word swapped for another. Names and identifiers stay."""
    return re.sub(r"(?<![\w./-])[a-z]+(?![\w(/-]|\.\w)", lambda word: _other(word[0]), text)


def _other(word: str) -> str:
    if word in _OTHER:
        return _OTHER[word]
    other = _OTHER.get(word.removesuffix("s"))
    if other is None:
        return word
    return other if other.endswith("s") else re.sub(r"(?<=[^aeiou])y$", "ie", other) + "s"
