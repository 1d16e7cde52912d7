/* The sections of an MJCF file. */
#include "methods/ahac/mjcf.h"

#include <math.h>

static void read_compiler(lathe_ahac_mjcf *file, const lathe_ahac_element *element) {
    lathe_ahac_tag tag = lathe_ahac_tag_of(file, element, NULL);
    lathe_ahac_tag_check(&tag, "angle,inertiafromgeom,settotalmass,eulerseq,coordinate,autolimits",
                         "meshdir,texturedir,assetdir,strippath,discardvisual,fusestatic,usethread,"
                         "convexhull,fitaabb,saveinertial",
                         "boundmass,boundinertia,balanceinertia,alignfree");
    if (lathe_ahac_xml_get(element, "angle"))
        file->angle = lathe_ahac_tag_choice(&tag, "angle", "degree,radian") ? 1 : M_PI / 180;
    lathe_ahac_tag_choice(&tag, "coordinate", "local");
    lathe_ahac_tag_choice(&tag, "inertiafromgeom", "auto,true,false");
    file->inertia_from_geom = lathe_ahac_tag_text(&tag, "inertiafromgeom", file->inertia_from_geom);
    lathe_ahac_tag_numbers(&tag, "settotalmass", 1, 1, &file->total_mass);
    const char *order = lathe_ahac_tag_text(&tag, "eulerseq", file->euler_order);
    if (strlen(order) == 3 && strspn(order, "xyzXYZ") == 3)
        file->euler_order = order;
    else
        lathe_ahac_mjcf_refuse(file, element, "eulerseq must be three of x, y, z, X, Y and Z");
}

static void read_option(lathe_ahac_mjcf *file, const lathe_ahac_element *element) {
    lathe_ahac_tag tag = lathe_ahac_tag_of(file, element, NULL);
    lathe_ahac_tag_numbers(&tag, "gravity", 3, 3, file->robot->gravity);
    if (lathe_ahac_tag_amount(&tag, "density", 0) > 0 ||
        lathe_ahac_tag_amount(&tag, "viscosity", 0) > 0)
        lathe_ahac_mjcf_refuse(file, element,
                               "fluid forces (density, viscosity) are not supported");
    lathe_ahac_tag_check(&tag, "gravity,density,viscosity",
                         "timestep,integrator,solver,iterations,tolerance,ls_iterations,ls_"
                         "tolerance,noslip_iterations,"
                         "noslip_tolerance,ccd_iterations,ccd_tolerance,mpr_iterations,mpr_"
                         "tolerance,sdf_iterations,sdf_initpoints,"
                         "cone,jacobian,impratio,apirate,wind,magnetic,collision,o_margin,o_solref,"
                         "o_solimp,o_friction",
                         NULL);
    AHAC_EACH_CHILD (flags, element)
        for (size_t i = 0; i < flags->names.count; i++) {
            const char *name = flags->names.items[i];
            if (lathe_same(flags->values.items[i], "disable") &&
                lathe_listed(
                    "gravity,contact,constraint,limit,passive,spring,damper,actuation,clampctrl",
                    name))
                lathe_ahac_mjcf_refuse(file, flags, "disabling %s is not supported", name);
            lathe_ahac_mjcf_ignore(file, "solver flags");
        }
}

static void gather_classes(lathe_ahac_mjcf *file, const lathe_ahac_element *class) {
    *LATHE_PUSH(file->classes, file->class_count) = class;
    AHAC_EACH_CHILD (child, class)
        if (lathe_same(child->tag, "default"))
            gather_classes(file, child);
}

static void read_motor(lathe_ahac_mjcf *file, const lathe_ahac_element *element) {
    lathe_ahac_robot *robot = file->robot;
    if (!lathe_same(element->tag, "motor")) {
        lathe_ahac_mjcf_refuse(file, element, "a %.40s actuator is not supported; only motor",
                               element->tag);
        return;
    }
    lathe_ahac_tag tag = lathe_ahac_tag_of(file, element, "motor,general");
    lathe_ahac_tag_check(&tag, "joint,gear,ctrlrange,ctrllimited", NULL, "forcelimited,forcerange");
    const char *name = lathe_ahac_tag_text(&tag, "joint", "");
    const lathe_ahac_joint *joint = NULL;
    for (size_t i = 0; i < robot->joint_count; i++)
        if (lathe_same(robot->joints[i].name, name)) {
            if (joint)
                lathe_ahac_mjcf_refuse(file, element, "two joints are named '%.80s'", name);
            joint = &robot->joints[i];
        }
    if (!joint || joint->kind == AHAC_FREE) {
        lathe_ahac_mjcf_refuse(file, element, "there is no hinge or slide named '%.80s'", name);
        return;
    }
    if (robot->motor_count == AHAC_MOST_DOFS)
        lathe_ahac_mjcf_refuse(file, element, "there are more than %d motors", AHAC_MOST_DOFS);
    double gear[6] = {1};
    lathe_ahac_tag_numbers(&tag, "gear", 1, 6, gear);
    lathe_ahac_motor motor = {.v = joint->v, .gear = gear[0]};
    motor.limited = lathe_ahac_tag_limits(&tag, "ctrllimited", "ctrlrange", motor.range);
    if (motor.range[0] >= motor.range[1])
        memcpy(motor.range, (double[]){-1, 1}, sizeof motor.range);
    *LATHE_PUSH(robot->motors, robot->motor_count) = motor;
}

static void read_tendon(lathe_ahac_mjcf *file, const lathe_ahac_element *element) {
    lathe_ahac_tag tag = lathe_ahac_tag_of(file, element, "tendon");
    double range[2];
    if (lathe_ahac_tag_limits(&tag, "limited", "range", range) ||
        lathe_ahac_tag_amount(&tag, "stiffness", 0) + lathe_ahac_tag_amount(&tag, "damping", 0) +
                lathe_ahac_tag_amount(&tag, "frictionloss", 0) +
                lathe_ahac_tag_amount(&tag, "armature", 0) >
            0)
        lathe_ahac_mjcf_refuse(file, element, "a tendon that exerts a force is not supported");
    lathe_ahac_mjcf_ignore(file, "tendons without force");
}

/* The sections that refer to the bodies, and those that are not read at all. */
static void read_late_section(lathe_ahac_mjcf *file, const lathe_ahac_element *section,
                              bool *has_key) {
    if (lathe_listed("asset,visual,statistic,size,sensor,custom", section->tag)) {
        lathe_ahac_mjcf_ignore(file, section->tag);
        return;
    }
    if (lathe_listed("compiler,option,default,worldbody", section->tag))
        return;
    if (!lathe_listed("actuator,tendon,keyframe,contact", section->tag) &&
        (section->child || !lathe_same(section->tag, "equality")))
        lathe_ahac_mjcf_unsupported(file, section);
    AHAC_EACH_CHILD (child, section) {
        if (lathe_same(section->tag, "actuator")) {
            read_motor(file, child);
        } else if (lathe_same(section->tag, "tendon")) {
            read_tendon(file, child);
        } else if (lathe_same(child->tag, "exclude")) {
            lathe_ahac_mjcf_ignore(file, "contact exclusions");
        } else if (!lathe_same(child->tag, "key")) {
            lathe_ahac_mjcf_unsupported(file, child);
        } else if (!*has_key) {
            lathe_ahac_tag tag = lathe_ahac_tag_of(file, child, NULL);
            lathe_ahac_tag_numbers(&tag, "qpos", file->robot->nq, file->robot->nq,
                                   file->robot->start);
            *has_key = true;
        }
    }
}

static void refuse_includes(lathe_ahac_mjcf *file, const lathe_ahac_element *element) {
    if (lathe_same(element->tag, "include"))
        lathe_ahac_mjcf_refuse(file, element,
                               "include is not supported; have MuJoCo save the model as one file");
    AHAC_EACH_CHILD (child, element)
        refuse_includes(file, child);
}

static void finish(lathe_ahac_mjcf *file, const lathe_ahac_element *top) {
    lathe_ahac_robot *robot = file->robot;
    if (!robot->nv)
        lathe_ahac_mjcf_refuse(file, top, "there is no joint, so nothing can move");
    if (!lathe_ahac_robot_normalise(robot, robot->start))
        lathe_ahac_mjcf_refuse(file, top, "the keyframe has a quaternion of zeros");
    for (size_t i = 0; i < robot->joint_count; i++) {
        const lathe_ahac_joint *joint = &robot->joints[i];
        if (joint->limited)
            robot->start[joint->q] =
                fmin(fmax(robot->start[joint->q], joint->range[0]), joint->range[1]);
    }
    for (size_t i = 0; i < robot->body_count; i++)
        robot->mass += robot->bodies[i].mass;
    double factor = file->total_mass > 0 ? file->total_mass / robot->mass : 1;
    robot->mass *= factor;
    for (size_t i = 0; i < robot->body_count; i++) {
        robot->bodies[i].mass *= factor;
        for (int j = 0; j < 9; j++)
            robot->bodies[i].inertia[j] *= factor;
    }
}

static void read_model(lathe_ahac_mjcf *file, const lathe_ahac_element *top) {
    if (!lathe_same(top->tag, "mujoco"))
        lathe_ahac_mjcf_refuse(file, top, "an MJCF file starts with <mujoco>%s",
                               lathe_same(top->tag, "robot") ? "; MuJoCo can convert URDF to it"
                                                             : "");
    refuse_includes(file, top);
    AHAC_EACH_CHILD (section, top) {
        if (lathe_same(section->tag, "compiler"))
            read_compiler(file, section);
        else if (lathe_same(section->tag, "option"))
            read_option(file, section);
        else if (lathe_same(section->tag, "default"))
            gather_classes(file, section);
    }
    AHAC_EACH_CHILD (section, top)
        if (lathe_same(section->tag, "worldbody"))
            lathe_ahac_mjcf_read_world(file, section);
    bool has_key = false;
    AHAC_EACH_CHILD (section, top)
        read_late_section(file, section, &has_key);
    finish(file, top);
}

bool lathe_ahac_robot_read(lathe_ahac_robot *robot, const char *text, const char *name,
                           lathe_error *error) {
    *robot = (lathe_ahac_robot){.gravity = {0, 0, -9.81}};
    lathe_ahac_mjcf file = {robot, .angle = M_PI / 180, .euler_order = "xyz",
                            .inertia_from_geom = "auto"};
    lathe_ahac_element *top = lathe_ahac_xml_parse(text, &file.error);
    if (top)
        read_model(&file, top);
    lathe_ahac_xml_free(top);
    free(file.classes);
    return !file.error.code || lathe_refuse(error, "%s, %s", name, file.error.message);
}

void lathe_ahac_robot_free(lathe_ahac_robot *robot) {
    for (size_t i = 0; i < robot->joint_count; i++)
        free(robot->joints[i].name);
    free(robot->bodies);
    free(robot->joints);
    free(robot->motors);
    free(robot->shapes);
    lathe_strings_free(&robot->ignored);
}

bool lathe_ahac_robot_normalise(const lathe_ahac_robot *robot, double *q) {
    bool ok = true;
    for (size_t i = 0; i < robot->joint_count; i++)
        if (robot->joints[i].kind == AHAC_FREE)
            ok &= lathe_ahac_normalise(q + robot->joints[i].q + 3, 4) > 1e-10;
    return ok;
}
