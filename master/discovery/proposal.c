#include "master/discovery/proposal.h"

#include "common/base/json.h"

const cJSON *proposal_value(const cJSON *member) {
    return cJSON_IsObject(member) ? json_get(member, "proposed") : member;
}

cJSON *proposal_values(const cJSON *proposal) {
    cJSON *values = memory_check(cJSON_CreateObject());
    for (const cJSON *member = proposal->child; member; member = member->next) {
        if (proposal_value(member)) {
            json_set(values, member->string, cJSON_Duplicate(proposal_value(member), true));
        }
    }
    return values;
}

cJSON *suggestions_values(const cJSON *suggestions) {
    cJSON *values = memory_check(cJSON_CreateObject());
    for (const cJSON *item = suggestions->child; item; item = item->next) {
        cJSON_AddItemToObject(values, item->string, cJSON_Duplicate(json_get(item, "value"), true));
    }
    return values;
}
